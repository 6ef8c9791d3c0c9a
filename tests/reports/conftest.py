import shutil

import pytest

from tests.support.browser import Browser


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    with Browser(chromium).running() as running:
        yield running


@pytest.fixture
def browse(browser):
    """Opens a report, and fails the test if it logs an error or asks for anything else."""
    browser.troubles.clear()
    yield browser
    browser.release()
    assert browser.troubles == []
