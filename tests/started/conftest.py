import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from matchrun.cli.main import invoke
from tests.support.builders import case, read, write
from tests.support.gemini import FakeGemini
from tests.support.repository import GitRepository
from tests.support.shared import ROOT

SUBJECTS = ("add login form", "cache search results", "remove dead queue")
START = f"{sys.executable} -S {ROOT / 'tests/support/small_whylog.py'} $PORT"


class Checkout:
    """The working folder: a service's clone with three commits, and cases for the first two."""

    start, key, cassette = START, "a-paid-gemini-key", Path("cases/cassette")

    def __init__(self, matchrun, gemini):
        self.matchrun, self.gemini = matchrun, gemini

    def run(self, *flags):
        return self.matchrun("run", *flags)

    def gate(self, *flags):
        return self.run("--fail-on-regression", *flags)

    def change(self, **code):
        write("code.json", code)

    def add_case(self, title, **keys):
        added = case(title, should_match=False, **keys)
        write("cases/golden.json", [*read("cases/golden.json"), added])

    @property
    def answers(self):
        return {path.name: path.read_bytes() for path in self.cassette.glob("*")}

    @property
    def variables(self):
        """Those that the service last got."""
        return read("seen.json")["variables"]

    def leftovers(self):
        """The processes that have the service's last index in their environment, and that index."""
        index = self.variables["CHROMA_PERSIST_DIR"]
        found = [index] if Path(index).exists() else []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("CHROMA_PERSIST_DIR") == index:
                    found.append(process.cmdline())
        return found


def aim_at(gemini, monkeypatch):
    """Without the first variable, a recording would ask Google."""
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", gemini.url)
    monkeypatch.setenv("GEMINI_API_KEY", Checkout.key)


@pytest.fixture(autouse=True)
def gemini(monkeypatch):
    with FakeGemini() as running:
        aim_at(running, monkeypatch)
        yield running


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """Recorded and accepted once, for all tests."""
    repo = GitRepository(tmp_path_factory.mktemp("started") / "repo")
    matches = [case(s, expected_commit_hashes=[repo.commit(s)]) for s in SUBJECTS][:2]
    with pytest.MonkeyPatch.context() as patch, FakeGemini() as gemini:
        patch.chdir(repo.path)
        aim_at(gemini, patch)
        write("cases/golden.json", [*matches, case("paint it", should_match=False)])
        Path(".gitignore").write_text("/results\n/*.log\n/seen.json\n")
        Path("matchrun.toml").write_text(
            'target = "pr"\ncorpus = "cases/corpus.json"\nrepo = ["."]\nrepository_id = [1]\n'
            'baseline = "baseline.json"\nbackoff = 0.001\n'
            f"[targets.pr]\nstart = {json.dumps(START)}\n"
        )
        for command in ("corpus add", "run --record", "accept"):
            assert invoke(command.split()) == 0
    repo.commit("gate pull requests", {})
    repo.git("clean", "-dfxq")
    shutil.rmtree(repo.path / ".git/hooks", ignore_errors=True)  # Samples, copied for each test.
    return repo.path


@pytest.fixture
def checkout(matchrun, gemini, template, tmp_path):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    return Checkout(matchrun, gemini)


@pytest.fixture
def unrecorded(checkout):
    shutil.rmtree(checkout.cassette)
    return checkout


@pytest.fixture
def repo(checkout, tmp_path):
    return GitRepository(tmp_path)
