import os

import pytest
from hypothesis import settings

from tests.support.commands import Matchrun
from tests.support.shared import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MATCHRUN_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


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
