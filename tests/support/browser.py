import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


class Browser:
    """Calling it opens a file. `troubles` gathers what a page logs, shows or asks for."""

    def __init__(self):
        self.troubles, self._exits, self._browser = [], ExitStack(), None
        self._chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        if self._chromium is None:
            pytest.skip("no chromium on PATH")

    def __call__(self, name, view="", device=LAPTOP):
        if self._browser is None:
            # Started only now: Playwright's event loop cannot share a thread with a run's.
            chromium = self._exits.enter_context(sync_playwright()).chromium
            launched = chromium.launch(executable_path=self._chromium)
            self._browser = self._exits.enter_context(launched)
        page, note = self._browser.new_page(offline=True, **device), self.troubles.append
        page.on("pageerror", lambda error: note(error))
        page.on("console", lambda message: note(message.text))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or note(request.url))
        page.goto(Path(name).resolve().as_uri() + view)
        return page

    def close(self):
        self._exits.close()


def listed(page):
    """The cases in the list, each with its badges."""
    rows = page.locator("#cases details").evaluate_all(
        """rows => rows.map(row => [
            row.dataset.case, [...row.querySelectorAll('summary .badge')].map(b => b.textContent)
        ])"""
    )
    return dict(rows)


def cards(page):
    """The value on each metric's card."""
    names = page.locator("#metrics .card > :first-child").all_text_contents()
    return dict(zip(names, page.locator("#metrics .value").all_text_contents(), strict=True))


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
