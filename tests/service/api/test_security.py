import json
import socket
import ssl
from urllib.parse import urlsplit

import grpc
import pytest
import trustme

import tolka
from tests.servers import running_server
from tolka.protos import translator_pb2 as pb
from tolka.protos.translator_pb2_grpc import TranslatorStub

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
ASK = {"q": HOUSE, "source": "en", "target": "de"}


@pytest.mark.parametrize("key", [None, "wrong", "first-ke", "# retired-key", "first-key, second-key"])
def test_every_translating_endpoint_refuses_a_bad_key(guarded_server, key):
    before = guarded_server.metric("tolka_refusals_total", reason="unauthenticated")
    with tolka.Client(guarded_server.grpc_address, api_key=key) as client:
        for call in (client.translate, client.explain, lambda *given: list(client.stream(*given))):
            with pytest.raises(tolka.UnauthenticatedError):
                call(HOUSE, "de")
        with pytest.raises(tolka.UnauthenticatedError):
            client.detect(HOUSE)
    for path in ("/translate", "//translate", "/detect", "/explain"):
        assert guarded_server.http(path, ASK | {"api_key": key}).status == 403
    assert guarded_server.metric("tolka_refusals_total", reason="unauthenticated") == before + 8


@pytest.mark.parametrize("key", ["first-key", "second-key", "file-key"])
def test_a_key_is_taken_in_each_of_its_places(guarded_server, key):
    assert guarded_server.http("/translate", ASK | {"api_key": key}).status == 200
    assert guarded_server.http(f"/translate?api_key={key}", ASK).status == 200
    for name, value in (("authorization", f"Bearer {key}"), ("x-api-key", key)):
        assert guarded_server.http("/translate", ASK | {"api_key": ""}, headers={name: value}).status == 200
        with grpc.insecure_channel(guarded_server.grpc_address) as channel:
            request = pb.TranslateRequest(texts=[HOUSE], target_language="de")
            assert TranslatorStub(channel).Translate(request, metadata=[(name, value)]).translations[0].text == HAUS


def test_what_translates_nothing_needs_no_key(guarded_server):
    for path in ("/health", "/health/live", "/metrics", "/languages", "/openapi.json"):
        assert guarded_server.http(path).status == 200
    settings = guarded_server.http("/frontend/settings").json()
    assert (settings["keyRequired"], settings["charLimit"]) == (True, 2000)
    assert settings["language"]["target"] == {"code": "de", "name": "German"}
    with tolka.Client(guarded_server.grpc_address) as client:
        assert "de" in client.pairs()["en"]


def test_limits_set_by_variables_hold(guarded_server):
    with tolka.Client(guarded_server.grpc_address, api_key="file-key") as client:
        with pytest.raises(tolka.InvalidRequestError, match="5"):
            client.translate(["a"] * 6, to="de")
        with pytest.raises(tolka.InvalidRequestError, match=r"2,?000"):
            client.translate("é" * 1001, to="de")


def test_nothing_that_a_caller_wrote_reaches_logs_metrics_or_errors(guarded_server):
    secret = "Confidential-merger-with-Initech"
    replies = [
        guarded_server.http(f"/translate?q={secret}&source=en&target=de&api_key={secret}", b""),
        guarded_server.http(f"/{secret}"),
        guarded_server.http("/translate", b'{"q": "' + secret.encode()),
        *(
            guarded_server.http("/translate?api_key=first-key", ASK | {name: secret})
            for name in ("source", "target", "format", "alternatives", "glossary")
        ),
    ]
    assert guarded_server.http(f"/translate?q={secret}&source=en&target=de&api_key=first-key", b"").status == 200
    assert guarded_server.http("/translate?api_key=first-key", ASK | {"model": secret}).status == 404
    # aiohttp logs a request that it cannot parse, with the line quoted.
    address = urlsplit(guarded_server.http_url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST /translate?q={secret} and spaces&api_key=first-key HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    guarded_server.http("/languages", headers={"X-Request-Id": "last"})
    guarded_server.wait_for("request", request_id="last")

    assert any(json.loads(line)["message"].startswith("aiohttp") for line in guarded_server.log)
    shown = "".join(
        [*guarded_server.log, *(reply.body.decode() for reply in (*replies, guarded_server.http("/metrics")))]
    )
    assert "initech" not in shown.lower()
    assert "first-key" not in shown


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("pem"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    issued = {
        "server": authority.issue_cert("127.0.0.1"),
        "client": authority.issue_cert("app.example"),
        "stranger": trustme.CA().issue_cert("app.example"),
    }
    for name, certificate in issued.items():
        certificate.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        certificate.private_key_pem.write_to_path(folder / f"{name}.key")
    return folder


def browser(pem, name=None):
    context = ssl.create_default_context(cafile=pem / "ca")
    if name:
        context.load_cert_chain(pem / f"{name}.crt", pem / f"{name}.key")
    return context


def translate_over_grpc(server, **tls):
    with tolka.Client(server.grpc_address, retries=0, **tls) as client:
        return client.translate(HOUSE, to="de").text


def test_tls_covers_both_ports(t5_bundle, pem):
    with running_server(
        "--model", t5_bundle, "--tls-cert", pem / "server.crt", "--tls-key", pem / "server.key"
    ) as server:
        assert server.http_url.startswith("https://")
        assert server.http("/translate", ASK, tls=browser(pem)).json() == {"translatedText": HAUS}
        assert translate_over_grpc(server, tls_ca=pem / "ca") == HAUS
        for tls in (False, True):  # in the clear, and trusting only the usual authorities
            with pytest.raises(tolka.UnavailableError, match="TLS"):
                translate_over_grpc(server, tls=tls)


def test_mutual_tls_admits_known_clients_and_probes(t5_bundle, pem):
    flags = ("--tls-cert", pem / "server.crt", "--tls-key", pem / "server.key", "--tls-client-ca", pem / "ca")

    def identity(name):
        return {"tls_cert": pem / f"{name}.crt", "tls_key": pem / f"{name}.key"}

    with running_server("--model", t5_bundle, *flags) as server:
        assert translate_over_grpc(server, tls_ca=pem / "ca", **identity("client")) == HAUS
        assert server.http("/translate", ASK, tls=browser(pem, "client")).status == 200
        for unknown in ({}, identity("stranger")):
            with pytest.raises(tolka.UnavailableError):
                translate_over_grpc(server, tls_ca=pem / "ca", **unknown)
        with pytest.raises(OSError):
            server.http("/translate", ASK, tls=browser(pem, "stranger"))
        for path in ("/translate", "/detect", "/explain"):
            assert server.http(path, ASK, tls=browser(pem)).status == 403
        for path in ("/health", "/health/live", "/metrics"):
            assert server.http(path, tls=browser(pem)).status == 200


def test_each_key_has_its_own_cached_sentences(guarded_server):
    text = "The green door is open."

    def searches(call):
        before = guarded_server.metric("tolka_cache_lookups_total", result="miss")
        call()
        return guarded_server.metric("tolka_cache_lookups_total", result="miss") - before

    def by_http(key, path="/translate"):
        return searches(lambda: guarded_server.http(path, ASK | {"q": text, "api_key": key}))

    assert [by_http("first-key"), by_http("first-key"), by_http("second-key", "/explain")] == [1, 0, 1]
    with tolka.Client(guarded_server.grpc_address, api_key="file-key") as client:
        assert searches(lambda: list(client.stream(text, "de"))) == 1
        assert searches(lambda: (client.translate(text, "de"), client.explain(text, "de"))) == 0
    assert [by_http("second-key"), by_http("file-key")] == [0, 0]
