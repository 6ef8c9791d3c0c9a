import re
import shlex
import shutil
from copy import copy, deepcopy
from pathlib import Path
from socket import create_server

import pytest

from matchrun.cli.main import invoke
from tests.support.builders import case, write
from tests.support.commands import Result
from tests.support.indexing import IndexingService
from tests.support.repository import GitRepository

SUBJECTS = ("add login form", "cache search results", "remove dead queue", "tidy imports")


class Site:
    """A team with four commits, cases for the first two, and a service that it shares."""

    def __init__(self, matchrun, service, repo, hashes):
        self.matchrun, self.service, self.repo, self.hashes = matchrun, service, repo, hashes

    def copied(self, matchrun, service):
        """The same files in the working folder, and the same index in another service."""
        shutil.copytree(self.repo.path.parent, ".", dirs_exist_ok=True)
        repo = copy(self.repo)
        repo.path = Path("repo").absolute()
        for name in ("index", "runs", "paid"):
            setattr(service, name, deepcopy(getattr(self.service, name)))
        return Site(matchrun, service, repo, dict(self.hashes))

    def use_cases(self, *subjects, more=()):
        matches = [case(s, expected_commit_hashes=[self.hashes[s]]) for s in subjects]
        write("cases/golden.json", [*matches, case("paint it", should_match=False), *more])

    def grow(self, subject, *flags, files=None):
        self.hashes[subject] = self.repo.commit(subject, files)
        assert self.matchrun("corpus", "add", *flags).code == 0

    def load(self, *flags):
        return self.matchrun("corpus", "load", "--yes", *flags)

    def gate(self, *flags):
        return self.matchrun("run", "--fail-on-regression", *flags)

    def accept(self):
        assert self.matchrun("run").code == 0
        assert self.matchrun("accept", "--yes", "--baseline", "baseline.json").code == 0
        with Path("matchrun.toml").open("a") as settings:
            settings.write('baseline = "baseline.json"\n')

    def mend(self, result):
        """Runs the command that `result` names."""
        command = re.search(r"`matchrun (corpus load .*?)`", result.out + result.err)[1]
        return self.matchrun(*shlex.split(command), "--yes")


def uncaptured(*arguments):
    return Result(invoke(list(arguments)), "", "")


@pytest.fixture(scope="session")
def socket():
    """The settings and the record of a load name the service by its URL, so that must stay."""
    with create_server(("127.0.0.1", 0)) as listening:
        yield listening


@pytest.fixture(scope="session")
def originals(tmp_path_factory, socket):
    """Of `site` and `watched`, made once for all tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("site"))
        repo = GitRepository(Path("repo").absolute())
        shutil.rmtree("repo/.git/hooks", ignore_errors=True)
        with IndexingService(socket) as service:
            site = Site(uncaptured, service, repo, {s: repo.commit(s) for s in SUBJECTS})
        site.use_cases(*SUBJECTS[:2])
        Path("matchrun.toml").write_text(
            f'corpus = "corpus.json"\nrepo = ["repo"]\nurl = "{service.url}"\n'
            "repository_id = [1]\nbackoff = 0.001\n"
        )
        assert uncaptured("corpus", "add").code == 0

        patch.chdir(tmp_path_factory.mktemp("watched"))
        with IndexingService(socket) as service:
            watched = site.copied(uncaptured, service)
            assert watched.load().code == 0
            watched.accept()
    return {"site": site, "watched": watched}


@pytest.fixture
def service(originals, socket):
    with IndexingService(socket) as running:
        yield running


@pytest.fixture
def site(originals, matchrun, service):
    return originals["site"].copied(matchrun, service)


@pytest.fixture
def watched(originals, matchrun, service):
    """Loaded, with a baseline."""
    return originals["watched"].copied(matchrun, service)
