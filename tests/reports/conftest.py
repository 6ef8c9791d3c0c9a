from contextlib import closing

import pytest

from tests.support.browser import Browser


@pytest.fixture
def browse():
    """Opens a report, and fails the test if it logs an error or asks for anything else."""
    with closing(Browser()) as browser:
        yield browser
    assert browser.troubles == []
