"""A client that is not written in Python, and knows the API by reflection alone."""

import json

from tests.deploy.programs import run
from tests.toy import sentence_pairs

GERMAN, ENGLISH = zip(*sentence_pairs("de", "en", 2), strict=True)
REQUEST = {"texts": GERMAN, "source_language": "de", "target_language": "en"}


def call(server, method, request):
    return json.loads(run("grpcurl", "-plaintext", "-d", json.dumps(request), server.grpc_address, method))


def test_lists_the_services(server):
    services = run("grpcurl", "-plaintext", server.grpc_address, "list").split()
    assert {"tolka.v1.Translator", "grpc.health.v1.Health"} <= set(services)


def test_translates(server):
    translations = call(server, "tolka.v1.Translator/Translate", REQUEST)["translations"]
    assert tuple(translation["text"] for translation in translations) == ENGLISH


def test_checks_health(server):
    assert call(server, "grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}
