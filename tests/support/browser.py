import asyncio
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from playwright.sync_api import sync_playwright

LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}

FLAGS = [
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # An address bar that nobody sees, and a new frame for each visit, take a third of the CPU.
    # This list replaces Playwright's, which has PaintHolding so that no early click is dropped.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument,PaintHolding",
]


class Browser:
    """Calling it opens a file. `troubles` gathers what a page logs, shows or asks for.

    Chromium and its tabs take far longer to start than a test takes, so all tests share one
    tab for each device.
    """

    def __init__(self, chromium):
        self.troubles, self._chromium = [], chromium
        self._tabs, self._visits = {}, count()

    def __call__(self, name, view="", device=LAPTOP):
        asyncio._set_running_loop(self._loop)
        if (page := self._tabs.get(str(device))) is None:
            page = self._tabs[str(device)] = self._new_page(device)
        if page.viewport_size != device["viewport"]:
            page.set_viewport_size(device["viewport"])
        # With another query, the page loads anew even if only the view differs.
        page.goto(f"{Path(name).resolve().as_uri()}?{next(self._visits)}{view}")
        return page

    def _new_page(self, device):
        page, note = self._launched.new_page(offline=True, **device), self.troubles.append
        page.on("pageerror", lambda error: note(error))
        page.on("console", lambda message: note(message.text))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or note(request.url))
        return page

    def release(self):
        """Free the thread: Playwright's loop cannot share it with a run's."""
        asyncio._set_running_loop(None)

    @contextmanager
    def running(self):
        with sync_playwright() as playwright:
            self._loop = asyncio.get_running_loop()
            self._launched = playwright.chromium.launch(executable_path=self._chromium, args=FLAGS)
            self.release()
            yield self
            asyncio._set_running_loop(self._loop)
            self._launched.close()


def listed(page):
    """The cases in the list, each with its badges."""
    rows = page.locator("#cases details").evaluate_all(
        """rows => rows.map(row => [
            row.dataset.case, [...row.querySelectorAll('summary .badge')].map(b => b.textContent)
        ])"""
    )
    return dict(rows)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
