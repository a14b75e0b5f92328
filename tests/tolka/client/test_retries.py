"""The clients against a gRPC server that fails as each test tells it to."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import tolka
from tolka.protos import translator_pb2 as pb
from tolka.protos.translator_pb2_grpc import TranslatorServicer, add_TranslatorServicer_to_server


class Scripted(TranslatorServicer):
    def __init__(self):
        self.failures, self.pieces_before_failing, self.calls, self.deadlines = [], 0, 0, []

    def Translate(self, request, context):
        self._fail_if_told(context)
        return pb.TranslateResponse(translations=[pb.Translation(text="done")])

    def TranslateStream(self, request, context):
        yield from [pb.Piece(text="part")] * self.pieces_before_failing
        self._fail_if_told(context)
        yield pb.Piece(text="done")

    def _fail_if_told(self, context):
        self.calls += 1
        self.deadlines.append(context.time_remaining())
        if self.failures:
            context.set_trailing_metadata([("x-request-id", "1")])
            context.abort(grpc.StatusCode[self.failures.pop(0)], "As told.")


@pytest.fixture
def scripted():
    servicer, server = Scripted(), grpc.server(ThreadPoolExecutor(1))
    add_TranslatorServicer_to_server(servicer, server)
    servicer.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield servicer
    server.stop(None).wait()


@pytest.fixture(params=["blocking", "async"])
def ask(request):
    def blocking(address, streamed, **options):
        with tolka.Client(address, **options) as client:
            return [each.text for each in (client.stream if streamed else client.translate)(["text"], to="de")]

    async def awaiting(address, streamed, **options):
        async with tolka.AsyncClient(address, **options) as client:
            if streamed:
                return [each.text async for each in client.stream(["text"], to="de")]
            return [each.text for each in await client.translate(["text"], to="de")]

    return blocking if request.param == "blocking" else lambda *args, **options: asyncio.run(awaiting(*args, **options))


@pytest.mark.parametrize("streamed", [False, True])
def test_refusals_are_retried_under_one_deadline(scripted, ask, streamed):
    scripted.failures = ["RESOURCE_EXHAUSTED", "UNAVAILABLE"]
    assert ask(scripted.address, streamed, timeout=60) == ["done"]
    assert scripted.calls == 3
    assert max(scripted.deadlines) < 61


def test_retries_run_out(scripted, ask):
    scripted.failures = ["RESOURCE_EXHAUSTED"] * 3
    with pytest.raises(tolka.OverloadedError, match="As told"):
        ask(scripted.address, False, retries=1)
    assert scripted.calls == 2


@pytest.mark.parametrize(
    ("status", "error"),
    [("INVALID_ARGUMENT", tolka.InvalidRequestError), ("INTERNAL", tolka.TolkaError), ("ABORTED", tolka.TolkaError)],
)
def test_other_failures_are_not_retried(scripted, ask, status, error):
    scripted.failures = [status]
    with pytest.raises(error):
        ask(scripted.address, False)
    assert scripted.calls == 1


def test_a_stream_that_has_begun_is_not_repeated(scripted, ask):
    scripted.failures, scripted.pieces_before_failing = ["UNAVAILABLE"], 1
    with pytest.raises(tolka.UnavailableError):
        ask(scripted.address, True)
    assert scripted.calls == 1


def test_no_server_is_an_error_that_names_the_address(ask):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(tolka.UnavailableError, match=address):
            ask(address, False, retries=1)
