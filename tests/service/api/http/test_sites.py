from pathlib import Path

import pytest

from tolka.service.api.http.sites import Sites
from tolka.service.api.settings import Settings

ASK = {"q": "The house is wonderful.", "source": "en", "target": "de"}
PROXIED = {"allowed_hosts": ("Tolka.example",)}


def reason(headers, has_keys=False, **settings):
    objection = Sites(Settings(**settings), has_keys).objection(True, {"Host": "127.0.0.1:5000"} | headers)
    return objection and objection[0]


@pytest.mark.parametrize("host", ["localhost:5000", "LOCALHOST.", "a.localhost", "[::1]:5000", "10.0.0.7:80", ""])
def test_loopback_answers_to_names_that_nobody_can_rebind(host):
    assert reason({"Host": host}) is None


@pytest.mark.parametrize("bound", ["127.0.0.1", "::1", "localhost"])
@pytest.mark.parametrize("host", ["tolka.example:5000", "localhost.example", "127.0.0.1.example", "notlocalhost"])
def test_loopback_refuses_other_names(bound, host):
    assert reason({"Host": host}, host=bound) == "foreign_host"


def test_a_proxys_name_needs_a_flag_only_on_an_open_loopback_server():
    proxied, tls = {"Host": "tolka.example:443"}, {"tls_cert": Path("a"), "tls_key": Path("b")}
    for settings in (PROXIED, {"allowed_hosts": ("*",)}, {"host": "0.0.0.0"}, {"has_keys": True}, tls):
        assert reason(proxied, **settings) is None
    assert reason({"Host": "other.example"}, host="0.0.0.0", **PROXIED) == "foreign_host"


@pytest.mark.parametrize(
    ("origin", "fetch_site", "settings", "allowed"),
    [
        ("http://127.0.0.1:5000", None, {}, True),
        ("https://tolka.example", "same-origin", {}, True),
        ("http://tolka.example", None, PROXIED, True),
        ("moz-extension://1234", "cross-site", {}, True),
        ("https://app.example", "cross-site", {"cors_origins": ("https://app.example",)}, True),
        ("null", "cross-site", {"cors_origins": ("*",)}, True),
        ("https://app.example", "cross-site", {"host": "0.0.0.0", "allowed_hosts": ("*",)}, False),
        ("http://127.0.0.1:8000", "same-site", {}, False),
        ("null", None, {}, False),
    ],
)
def test_which_pages_may_post(origin, fetch_site, settings, allowed):
    headers = {"Origin": origin} | ({"Sec-Fetch-Site": fetch_site} if fetch_site else {})
    assert reason(headers, **settings) == (None if allowed else "foreign_origin")


def test_a_default_server_refuses_other_sites_but_not_probes(server):
    rebound, stranger = {"Host": "tolka.example"}, {"Origin": "https://app.example"}
    assert server.http("/translate", ASK, headers={"Origin": server.http_url}).status == 200
    assert [server.http(path, headers=rebound).status for path in ("/health", "/health/live")] == [200, 200]
    assert [server.http(path, headers=rebound).status for path in ("/", "/metrics")] == [403, 403]
    for headers, flag, label in ((rebound, "--allowed-host", "host"), (stranger, "--cors-origin", "origin")):
        reply = server.http("/translate", ASK, headers=headers)
        assert reply.status == 403 and flag in reply.json()["error"]
        assert server.metric("tolka_refusals_total", reason=f"foreign_{label}") >= 1


def test_another_site_s_image_cannot_ask_for_a_translation(server):
    path = "/language/translate/v2?q=Hello&target=de"
    assert [server.http(path, headers={"Sec-Fetch-Site": site}).status for site in ("cross-site", "none")] == [403, 200]
