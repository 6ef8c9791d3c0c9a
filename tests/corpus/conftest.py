import re
import shlex
from pathlib import Path

import pytest

from tests.support.builders import case, write
from tests.support.indexing import IndexingService

SUBJECTS = ("add login form", "cache search results", "remove dead queue", "tidy imports")


class Site:
    """A team with four commits, cases for the first two, and a service that it shares."""

    def __init__(self, matchrun, service, repo):
        self.matchrun, self.service, self.repo = matchrun, service, repo
        self.hashes = {subject: repo.commit(subject) for subject in SUBJECTS}
        self.use_cases(*SUBJECTS[:2])
        Path("matchrun.toml").write_text(
            f'corpus = "corpus.json"\nrepo = ["repo"]\nurl = "{service.url}"\n'
            "repository_id = [1]\nbackoff = 0.001\n"
        )
        assert matchrun("corpus", "add").code == 0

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


@pytest.fixture
def service():
    with IndexingService() as running:
        yield running


@pytest.fixture
def site(matchrun, service, repo):
    return Site(matchrun, service, repo)


@pytest.fixture
def watched(site):
    """Loaded, with a baseline."""
    assert site.load().code == 0
    site.accept()
    return site
