"""The steps of docs/pull-requests.md, taken from the page."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from tests.support.builders import case, write
from tests.support.commands import finish, wait_until
from tests.support.gemini import FakeGemini
from tests.support.repository import GitRepository
from tests.support.shared import ROOT
from tests.support.warm import warm_venv
from tests.test_manual import blocks, shell

PAGE = "docs/pull-requests.md"
SERVICE = ROOT / "tests/support/small_whylog.py"
PLACEHOLDER = "https://git.example.com/YOUR-TEAM/matchrun.git"
AUTHORITIES = {name: value for name, value in os.environ.items() if name == "SSL_CERT_FILE"}
"""Read before a fixture takes them away, since uv must reach the package index."""


@pytest.fixture
def published(tmp_path):
    """The URL of a git repository that holds the working tree's matchrun."""
    source = GitRepository(tmp_path / "published")
    for name in ("runner", "cases"):
        shutil.copytree(ROOT / name, source.path / name, ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source.path)
    source.commit("Publish", {})
    return source.path.as_uri()


def machine(home, published):
    """A shell on a machine that has uv and git, and no matchrun."""
    (home / "bin").mkdir(parents=True)
    (home / "bin/uv").symlink_to(uv.find_uv_bin())
    others = [p for p in os.get_exec_path() if not Path(p, "matchrun").exists()]
    ours = ("GIT_", "PYTHON", "SSL_CERT_FILE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env |= AUTHORITIES | {
        "PATH": os.pathsep.join([str(home / "bin"), *others]),
        "UV_TOOL_DIR": str(home / "tools"),
        "UV_TOOL_BIN_DIR": str(home / "bin"),
        "UV_PYTHON": sys.executable,
        "UV_CONSTRAINT": str(ROOT / "constraints.txt"),
        "GIT_CONFIG_GLOBAL": str(home / "gitconfig"),
    }
    (home / "gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.invalid\n")

    def run(script, folder, **variables):
        command = ["sh", "-ec", script.replace(PLACEHOLDER, published)]
        return subprocess.run(
            command, cwd=folder, env=env | variables, capture_output=True, encoding="utf-8"
        )

    return run


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_service_in_a_monorepo_adopts_matchrun_and_its_job_stops_a_regression(
    tmp_path, published, repo
):
    fix = repo.commit("retry a failed upload", {"ai/.gitignore": "*.log\nseen.json\n"})
    repo.commit("add the service", {"ai/service.py": SERVICE.read_text("utf-8")})
    laptop, folder = machine(tmp_path / "laptop", published), repo.path / "ai"
    install, record, prune = blocks(PAGE, "sh")

    assert laptop("matchrun --version", folder).returncode == 127
    succeeded(laptop(install, folder))
    settings, (target,) = folder / "matchrun.toml", blocks(PAGE, "toml")
    commented = "".join(f"# {line}\n" for line in target.splitlines())
    ours = target.replace("uv run uvicorn app.main:app --port", f"{sys.executable} service.py")
    settings.write_text(settings.read_text().replace(commented, ours))
    write(folder / "cases/golden.json", [case("retry a failed upload", expected_commit_hashes=fix)])
    with FakeGemini() as gemini:
        paid = {"GOOGLE_GEMINI_BASE_URL": gemini.url, "GEMINI_API_KEY": "a-paid-key"}
        assert "1 of 1 case pass" in succeeded(laptop(record + prune, folder, **paid))
    assert repo.git("status", "--porcelain") == ""

    runner = machine(tmp_path / "runner", published)
    repo.git("clone", "--quiet", ".", tmp_path / "checkout")
    workflow = blocks(PAGE, "yaml")[0]
    folder = tmp_path / "checkout" / re.search(r"working-directory: (.*)", workflow)[1]
    _, install, gate, publish = re.findall(r" run: (.*)", workflow)
    succeeded(runner(install, folder))
    for code, title in [(0, "PASS"), (1, "FAIL")]:
        assert runner(gate, folder).returncode == code
        succeeded(runner(publish, folder, GITHUB_STEP_SUMMARY=f"{title}.md"))
        assert (folder / f"{title}.md").read_text("utf-8").startswith(f"## matchrun: {title}")
        write(folder / "code.json", {"floor": 101})


def test_the_job_on_a_running_service_needs_a_url_and_cleans_up_when_cancelled(staging, matchrun):
    assert matchrun("init").code == 0
    (step,) = re.findall(r" run: (.*)", blocks(PAGE, "yaml")[1])
    unset = shell(step, WHYLOG_URL="", MATCHRUN_TOKEN="")
    assert (unset.returncode, "url" in unset.stderr, "localhost" in unset.stderr) == (2, 1, 0)

    service = staging.service
    service.fault = lambda call, _: call.is_match and service.filled and asyncio.Event().wait()
    path = f"{warm_venv() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"WHYLOG_URL": service.url, "MATCHRUN_TOKEN": "", "PATH": path}
    Path("step.sh").write_text(step)
    job = subprocess.Popen(["bash", "-e", "step.sh"], env=env)
    wait_until(lambda: len(service.filled) == 3)
    job.send_signal(signal.SIGINT)  # As GitHub does, to the step's shell alone.
    assert (finish(job).code, service.filled) == (130, {})


def test_each_pull_request_has_a_concurrency_group_of_its_own():
    (group,) = re.findall(r"group: (.*)", blocks(PAGE, "yaml")[0])
    assert "${{ github.ref }}" in group
