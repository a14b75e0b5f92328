"""The system's Chromium, driven by Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

MISSING = "Chromium is not on PATH. Install it, for example with `apt-get install chromium`."


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def running_chromium(path: str) -> Iterator[Browser]:
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


def middle_of_word(page: Page, container: str, word: str, occurrence: int = 0) -> tuple[float, float]:
    """Where to point. Playwright's own hover refuses a source word, because the textarea covers it."""
    found = page.locator(f"{container} span").get_by_text(word, exact=True).nth(occurrence)
    found.scroll_into_view_if_needed()
    box = found.bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
