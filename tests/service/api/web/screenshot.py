"""Retakes the README's picture: `python -m tests.service.api.web.screenshot`, with any flags of `tolka serve`."""

import sys
from pathlib import Path

from tests.servers import running_server
from tests.service.api.web.chromium import MISSING, find_chromium, middle_of_word, running_chromium

PICTURE = Path(__file__).parents[4] / "docs" / "screenshot.png"


def main() -> None:
    path = find_chromium() or sys.exit(MISSING)
    with running_server(*sys.argv[1:]) as server, running_chromium(path) as browser:
        page = browser.new_page(viewport={"width": 960, "height": 1000})
        page.goto(server.http_url)
        page.fill("#source", "The old bridge was closed for the winter. We took the train to the city.")
        page.wait_for_selector("#diagram")
        page.mouse.move(*middle_of_word(page, "#source-words", "bridge"))
        page.wait_for_selector(".counterpart")
        page.locator("body").screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
