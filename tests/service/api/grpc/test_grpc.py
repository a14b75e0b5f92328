"""The protocol as a client in any language sees it."""

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tolka.protos import translator_pb2 as pb
from tolka.protos.translator_pb2_grpc import TranslatorStub

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.grpc_address) as opened:
        yield opened


@pytest.fixture(scope="module")
def stub(channel):
    return TranslatorStub(channel)


def test_texts_come_back_in_order_with_their_whitespace(stub):
    request = pb.TranslateRequest(texts=[HOUSE, "", f"  {HOUSE}\n\n"], source_language="EN", target_language="de-DE")
    translations = stub.Translate(request).translations
    assert [each.text for each in translations] == [HAUS, "", f"  {HAUS}\n\n"]
    assert translations[0].source_language == "en"
    assert not translations[0].HasField("detection_confidence")


def test_a_client_with_no_stubs_translates_by_reflection(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    assert {"tolka.v1.Translator", "grpc.health.v1.Health"} <= set(database.get_services())
    method = descriptor_pool.DescriptorPool(database).FindServiceByName("tolka.v1.Translator").methods[0]
    request, response = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    call = channel.unary_unary(f"/tolka.v1.Translator/{method.name}", request.SerializeToString, response.FromString)
    assert call(request(texts=[HOUSE], target_language="de")).translations[0].text == HAUS


def test_health_knows_the_server_the_service_and_liveness(channel):
    health = health_pb2_grpc.HealthStub(channel)
    listed = health.List(health_pb2.HealthListRequest()).statuses
    assert set(listed) == {"", "tolka.v1.Translator", "google.cloud.translation.v3.TranslationService", "liveness"}
    for service in listed:
        assert health.Check(health_pb2.HealthCheckRequest(service=service)).status == 1
    with pytest.raises(grpc.RpcError) as failure:
        health.Check(health_pb2.HealthCheckRequest(service="other"))
    assert failure.value.code() is grpc.StatusCode.NOT_FOUND


@pytest.mark.parametrize("method", ["Translate", "TranslateStream"])
@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"target_language": "ja"}, "INVALID_ARGUMENT", "de"),
        ({"target_language": ""}, "INVALID_ARGUMENT", "language"),
        ({"beam_size": 99}, "INVALID_ARGUMENT", "8"),
        ({"format": 17}, "INVALID_ARGUMENT", "FORMAT_HTML"),
        ({"texts": ["a"] * 1001}, "INVALID_ARGUMENT", "1000"),
        ({"texts": ["a" * (5 << 20)]}, "INVALID_ARGUMENT", "1048576"),
        ({"model": "google-t5/t5-base"}, "NOT_FOUND", "t5-small"),
    ],
)
def test_a_bad_request_gets_its_status_and_one_line(stub, method, fields, code, named):
    request = pb.TranslateRequest(**{"texts": [HOUSE], "source_language": "en", "target_language": "de"} | fields)
    with pytest.raises(grpc.RpcError) as failure:
        list(getattr(stub, method)(request))
    assert failure.value.code().name == code
    assert named in failure.value.details().replace(",", "")
    assert "\n" not in failure.value.details()


def test_the_message_cap_is_finite(stub):
    with pytest.raises(grpc.RpcError) as failure:
        stub.Translate(pb.TranslateRequest(texts=["a" * (9 << 20)], target_language="de"))
    assert failure.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED


def test_the_request_id_in_the_trailer_is_the_one_in_the_log(stub, server):
    request = pb.TranslateRequest(texts=[HOUSE], target_language="de")
    for offered, kept in (("trace-17", True), ('two "words"', False)):
        _, call = stub.Translate.with_call(request, metadata=[("x-request-id", offered)])
        given = dict(call.trailing_metadata())["x-request-id"]
        assert (given == offered) is kept
        entry = server.wait_for("request", request_id=given)
        assert (entry["method"], entry["status"]) == ("Translate", "OK")


@pytest.mark.parametrize("method", ["Translate", "TranslateStream"])
def test_a_call_past_its_deadline_is_cancelled_in_the_server(stub, server, method):
    texts = [f"The {method} committee met on {number} occasions to discuss the harbour." for number in range(900)]
    request = pb.TranslateRequest(texts=texts, source_language="en", target_language="fr", beam_size=4)
    with pytest.raises(grpc.RpcError) as failure:
        list(getattr(stub, method)(request, timeout=0.5, metadata=[("x-request-id", f"late-{method}")]))
    assert failure.value.code() is grpc.StatusCode.DEADLINE_EXCEEDED
    assert server.wait_for("request", request_id=f"late-{method}")["status"] == "CANCELLED"


def test_metrics_say_what_runs_and_what_was_asked(stub, server):
    before = server.metric("tolka_requests_total", status="OK")
    stub.Translate(pb.TranslateRequest(texts=[HOUSE], target_language="de"))
    assert server.metric("tolka_requests_total", status="OK") == before + 1
    assert server.metric("tolka_build_info", device="cpu") == server.metric("tolka_ready") == 1
