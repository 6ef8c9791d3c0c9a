from functools import partial

import pytest

from tests.support.backend import TOKEN, FakeBackend
from tests.support.terminal import Terminal


@pytest.fixture
def review(matchrun):
    """Starts `cases review` on a terminal."""
    started = []

    def review(*arguments, **size):
        started.append(Terminal(partial(matchrun.start, "cases", "review", *arguments), **size))
        return started[-1]

    yield review
    for terminal in started:
        terminal.close()


@pytest.fixture
def backend(monkeypatch):
    monkeypatch.setenv("MATCHRUN_BACKEND_TOKEN", TOKEN)
    with FakeBackend() as running:
        yield running
