import http.client
import json
import signal
import sys
from urllib.parse import urlsplit

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import tolka
from tests.servers import running_server
from tolka.protos import translator_pb2 as pb
from tolka.protos.translator_pb2_grpc import TranslatorStub

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
ASK = {"q": HOUSE, "source": "en", "target": "de"}
SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING

# The real command, around a translator that files can hold up or break. Each wait is logged when it begins.
PUPPET = """
import asyncio, logging, pathlib, sys, time
from tolka.cli.main import main
from tolka.service.pipeline import translator
from tolka.service.errors import OverloadedError

switches = pathlib.Path(sys.argv.pop(1))

class Puppet(translator.AsyncTranslator):
    def __init__(self, *arguments):
        while (switches / "hold loading").exists():
            time.sleep(0.01)
        super().__init__(*arguments)

    @property
    def healthy(self):
        return not (switches / "dead").exists()

    async def translate(self, request, *deadline, **options):
        logging.getLogger("tolka").info("admitted")
        while (switches / "hold requests").exists():
            await asyncio.sleep(0.01)
        if (switches / "full").exists():
            raise OverloadedError(f"Still full after {options}.")
        if (switches / "buggy").exists():
            raise KeyError(request.texts[0])
        return await super().translate(request, *deadline, **options)

translator.AsyncTranslator = Puppet
main()
"""


@pytest.fixture
def puppet(t5_bundle, tmp_path):
    def start(*flags, until="ready"):
        return running_server(
            "--model", t5_bundle, *flags, until=until, program=(sys.executable, "-c", PUPPET, tmp_path)
        )

    return start


def probes(server):
    """Readiness and liveness, once all the ways to ask agree."""
    with grpc.insecure_channel(server.grpc_address) as channel:
        ready, live = (
            HealthStub(channel).Check(HealthCheckRequest(service=name)).status == SERVING for name in ("", "liveness")
        )
    assert server.http("/health").status == (200 if ready else 503)
    assert server.http("/health/live").status == (200 if live else 503)
    assert server.metric("tolka_ready") == ready
    return {"ready": ready, "live": live}


def send_without_waiting(server, request_id):
    connection = http.client.HTTPConnection(urlsplit(server.http_url).netloc)
    connection.request("POST", "/translate", json.dumps(ASK), {"X-Request-Id": request_id})
    server.wait_for("admitted", request_id=request_id)
    return connection


def test_a_server_is_live_while_it_loads_then_ready_and_neither_once_a_worker_dies(puppet, tmp_path):
    (tmp_path / "hold loading").touch()
    with puppet(until="listening") as server:
        assert probes(server) == {"ready": False, "live": True}
        early = server.http("/translate", ASK)
        assert (early.status, early.headers["Retry-After"]) == (503, "1")

        (tmp_path / "hold loading").unlink()
        server.wait_for("ready")
        assert probes(server) == {"ready": True, "live": True}
        assert server.wait_for("loading", device="cpu")["reason"].endswith("was made for the CPU")

        (tmp_path / "dead").touch()
        assert probes(server) == {"ready": False, "live": False}


def test_sigterm_while_loading_exits_0(puppet, tmp_path):
    (tmp_path / "hold loading").touch()
    with puppet(until="listening") as server:
        server.process.send_signal(signal.SIGTERM)
        assert server.wait_for_exit() == 0


def test_sigterm_finishes_what_was_admitted_on_both_ports_and_exits_0(puppet, tmp_path):
    (tmp_path / "hold requests").touch()
    with puppet("--drain-delay", 0) as server, grpc.insecure_channel(server.grpc_address) as channel:
        watch = HealthStub(channel).Watch(HealthCheckRequest())
        assert next(watch).status == SERVING
        request = pb.TranslateRequest(texts=[HOUSE], target_language="de")
        over_grpc = TranslatorStub(channel).Translate.future(request, metadata=[("x-request-id", "grpc")])
        server.wait_for("admitted", request_id="grpc")
        over_http = send_without_waiting(server, "http")

        server.process.send_signal(signal.SIGTERM)
        assert [each.status for each in watch] == [NOT_SERVING]
        with pytest.raises(OSError):
            server.http("/translate", ASK)
        (tmp_path / "hold requests").unlink()

        assert over_grpc.result().translations[0].text == HAUS
        reply = over_http.getresponse()
        assert (json.load(reply), reply.will_close) == ({"translatedText": HAUS}, True)
        assert server.wait_for_exit() == 0
        assert [json.loads(line)["level"] for line in server.log] == ["info"] * len(server.log)


def test_requests_are_still_served_while_balancers_learn_of_the_shutdown(t5_bundle):
    with running_server("--model", t5_bundle, "--drain-delay", 600) as server:
        server.process.send_signal(signal.SIGTERM)
        server.wait_for("stopping")
        assert probes(server) == {"ready": False, "live": True}
        assert server.http("/translate", ASK).json() == {"translatedText": HAUS}
    assert server.process.returncode == -signal.SIGINT  # Ctrl-C does not wait for the rest


@pytest.mark.slow
def test_a_request_that_never_ends_does_not_outlast_the_shutdown_timeout(puppet, tmp_path):
    (tmp_path / "hold requests").touch()
    with puppet("--drain-delay", 0, "--shutdown-timeout", 0) as server:
        connection = send_without_waiting(server, "endless")
        server.process.send_signal(signal.SIGTERM)
        assert server.wait_for_exit() == 0
        with pytest.raises(ConnectionError):
            connection.getresponse()


def test_overload_bugs_and_callers_who_leave(puppet, tmp_path):
    with puppet() as server, tolka.Client(server.grpc_address, retries=0) as client:
        (tmp_path / "full").touch()
        refused = server.http("/translate", ASK)
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert "wait_for_room_seconds" in refused.json()["error"]
        with pytest.raises(tolka.OverloadedError):
            client.translate(HOUSE, to="de")

        (tmp_path / "full").rename(tmp_path / "buggy")
        failed = server.http("/translate", ASK, headers={"X-Request-Id": "bug"})
        assert failed.status == 500
        assert server.wait_for("request failed", request_id="bug")["exception"] == "KeyError"
        with pytest.raises(tolka.TolkaError, match="request id") as failure:
            client.translate(HOUSE, to="de")
        assert "wonderful" not in f"{failed.body} {failure.value} {server.log}"

        (tmp_path / "buggy").rename(tmp_path / "hold requests")
        send_without_waiting(server, "gone").close()
        assert server.wait_for("request", request_id="gone")["status"] == "CANCELLED"
