import asyncio
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


class Browser:
    """Calling it opens a file. `troubles` gathers what a page logs, shows or asks for.

    Chromium and its tabs take far longer to start than a test takes, so all tests share them.
    """

    def __init__(self, chromium):
        self.troubles, self._chromium = [], chromium
        self._idle, self._open = defaultdict(list), []

    def __call__(self, name, view="", device=LAPTOP):
        asyncio._set_running_loop(self._loop)
        idle = self._idle[str(device)]
        page = idle.pop() if idle else self._new_page(device)
        self._open.append((page, idle))
        page.goto(Path(name).resolve().as_uri() + view)
        return page

    def _new_page(self, device):
        page, note = self._launched.new_page(offline=True, **device), self.troubles.append
        page.on("pageerror", lambda error: note(error))
        page.on("console", lambda message: note(message.text))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or note(request.url))
        return page

    def release(self):
        """Empty the tabs, and free the thread: Playwright's loop cannot share it with a run's."""
        while self._open:
            page, idle = self._open.pop()
            page.emulate_media(color_scheme="light")
            page.goto("about:blank")
            idle.append(page)
        asyncio._set_running_loop(None)

    @contextmanager
    def running(self):
        with sync_playwright() as playwright:
            self._loop = asyncio.get_running_loop()
            flags = ["--disable-gpu"]
            self._launched = playwright.chromium.launch(executable_path=self._chromium, args=flags)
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


def cards(page):
    """The value on each metric's card."""
    names = page.locator("#metrics .card > :first-child").all_text_contents()
    return dict(zip(names, page.locator("#metrics .value").all_text_contents(), strict=True))


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
