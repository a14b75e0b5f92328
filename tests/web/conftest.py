import os

import pytest
from playwright.sync_api import expect

from tests.servers import PATIENCE_SECONDS, running_server
from tests.web.chromium import MISSING, find_chromium, running_chromium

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
def context(browser, server):
    with browser.new_context(base_url=server.http_url, has_touch=True) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        yield context


@pytest.fixture
def blank_page(context, server):
    """Whatever a test does in it, the page may not throw, break its security policy or call another origin."""
    with context.new_page() as page:
        faults, urls = [], []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert faults == []
    assert urls
    assert [url for url in urls if not url.startswith((f"{server.http_url}/", "data:"))] == []


@pytest.fixture
def key():
    return _KEY


@pytest.fixture
def page(blank_page, key):
    blank_page.goto("/")
    blank_page.get_by_label("API key").fill(key)
    return blank_page
