import os

import pytest
from playwright.sync_api import expect

from tests.servers import PATIENCE_SECONDS, running_server
from tests.service.api.web.chromium import MISSING, find_chromium, running_chromium

_PATIENCE_MS = 1000 * PATIENCE_SECONDS / 4
_KEY = "nyckel-åäö"  # not ASCII, which a header could not carry


@pytest.fixture(scope="package")
def chromium_path():
    path = find_chromium()
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(MISSING)
    return path


@pytest.fixture(scope="package")
def browser(chromium_path):
    expect.set_options(timeout=_PATIENCE_MS)
    with running_chromium(chromium_path) as browser:
        yield browser


@pytest.fixture(scope="package")
def server(chromium_path, t5_bundle):
    with running_server("--model", t5_bundle, "--threads=1", "--api-key", _KEY, "--max-request-bytes=2000") as server:
        yield server


@pytest.fixture(scope="package")
def tab(browser, server):
    """One for all tests, because opening a tab costs more than most of them do."""
    tab = browser.new_page(base_url=server.http_url, has_touch=True, permissions=["clipboard-read", "clipboard-write"])
    # The pause after each keystroke would be a good part of the run.
    settings = server.http("/frontend/settings").json() | {"frontendTimeout": 0}
    tab.context.route("**/settings", lambda route: route.fulfill(json=settings))
    return tab


@pytest.fixture
def requests(tab):
    made = []

    def record(request):
        made.append(request)

    tab.on("request", record)
    yield made
    tab.remove_listener("request", record)


@pytest.fixture
def unopened_page(tab, requests, server):
    """Whatever a test does in it, the page may not throw, break its security policy or call another origin."""
    tab.set_viewport_size({"width": 1000, "height": 720})
    tab.emulate_media(color_scheme="light")
    tab.mouse.move(0, 0)
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.evaluate("sessionStorage.clear()")
    assert tab.page_errors() == []
    assert [line.text for line in tab.console_messages() if "Content Security Policy" in line.text] == []
    assert requests
    assert [each.url for each in requests if not each.url.startswith((f"{server.http_url}/", "data:"))] == []


@pytest.fixture
def key():
    return _KEY


@pytest.fixture
def page(unopened_page, key):
    unopened_page.goto("/")
    unopened_page.get_by_label("API key").fill(key)
    return unopened_page
