import compileall
import gc
import os

import pytest
from hypothesis import Phase, settings

from matchrun.scoring.outcomes import shared_grade
from tests.support.commands import Matchrun
from tests.support.repository import GitRepository
from tests.support.service import FakeService
from tests.support.shared import ROOT, SHARED
from tests.support.staging import Staging
from tests.support.team import Team

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("unshrunk", settings.get_profile("seeded"), phases=[Phase.generate])
settings.load_profile("seeded")


# The workers fill the cores, so numpy's own threads would only spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test often waits for a process or a socket."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_finish():
    """What is imported by now stays, so the collector need not walk it again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionstart():
    """Where writing bytecode is turned off, each started command would compile the source anew."""
    compileall.compile_dir(ROOT / "runner", quiet=2)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MATCHRUN_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    # Nothing here needs the system's authorities, and each process would load them at its start.
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)


@pytest.fixture(autouse=True)
def fresh_grades():
    """A grade that an earlier test worked out would hide a mutant from this one."""
    shared_grade.cache_clear()


@pytest.fixture
def matchrun(tmp_path, monkeypatch, capsys):
    """The command, run in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Matchrun(capsys)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the recordings in ../shared are absent")
    return SHARED


@pytest.fixture
def service():
    with FakeService() as running:
        yield running


@pytest.fixture
def staging(matchrun, service):
    return Staging(matchrun, service)


@pytest.fixture
def repo(tmp_path):
    return GitRepository(tmp_path / "repo")


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Team()
