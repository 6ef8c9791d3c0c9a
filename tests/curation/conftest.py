from functools import partial

import pytest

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
