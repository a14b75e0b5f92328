"""Two replicas behind HAProxy are restarted in turn, under load from callers that never retry."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice

import grpc
import pytest

from tests.deploy.programs import DEPLOY, eventually, free_addresses, running
from tests.deploy.web import fetch_json
from tests.servers import PATIENCE_SECONDS, running_server
from tests.toy import sentence_pairs
from tolka.protos.translator_pb2 import TranslateRequest
from tolka.protos.translator_pb2_grpc import TranslatorStub

ADDRESS_VARIABLES = [f"{place}_{port}" for place in ("FRONT", "ONE", "TWO") for port in ("HTTP", "GRPC")]
CALLERS_PER_PORT = 3
MAX_CALLS = 20_000  # by each caller


def over_http(address, text):
    return fetch_json(address, "/translate", q=text, source="de", target="en")["translatedText"]


def over_grpc(channel, text):
    request = TranslateRequest(texts=[text], source_language="de", target_language="en")
    return TranslatorStub(channel).Translate(request, timeout=PATIENCE_SECONDS).translations[0].text


def keep_calling(translate, stop):
    """Raises at the first lost request, and says whether the load lasted to the end."""
    for german, english in islice(cycle(sentence_pairs("de", "en")), MAX_CALLS):
        assert translate(german) == english
        if stop.wait(0.01):
            return True
    return False


def wait_for_traffic(replica):
    for method in ("Translate", "POST /translate"):
        replica.wait_for("request", method=method, status="OK")


@pytest.mark.slow
def test_no_request_is_lost(toy_bundle):
    addresses = dict(zip(ADDRESS_VARIABLES, free_addresses(len(ADDRESS_VARIABLES)), strict=True))
    stop = threading.Event()
    with ExitStack() as stack:

        def start(name):
            ports = [f"--{port.lower()}-port={addresses[f'{name}_{port}'].split(':')[1]}" for port in ("HTTP", "GRPC")]
            return stack.enter_context(running_server("--model", toy_bundle, "--threads=1", "--cache-size=0", *ports))

        replicas = {name: start(name) for name in ("ONE", "TWO")}
        stack.enter_context(running("haproxy", "-f", DEPLOY / "haproxy.cfg", env=os.environ | addresses))
        eventually(lambda: fetch_json(addresses["FRONT_HTTP"], "/health"), "HAProxy")
        options = [("grpc.enable_retries", 0), ("grpc.enable_http_proxy", 0)]
        channel = stack.enter_context(grpc.insecure_channel(addresses["FRONT_GRPC"], options))
        ways = [partial(over_http, addresses["FRONT_HTTP"]), partial(over_grpc, channel)] * CALLERS_PER_PORT

        with ThreadPoolExecutor(len(ways)) as pool:
            callers = [pool.submit(keep_calling, way, stop) for way in ways]
            try:
                for name, replica in replicas.items():
                    wait_for_traffic(replica)
                    replica.process.terminate()
                    assert replica.wait_for_exit() == 0
                    wait_for_traffic(start(name))
            finally:
                stop.set()
                assert all(caller.result() for caller in callers)
