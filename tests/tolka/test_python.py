"""`Translator`, `Client` and `AsyncClient` have one call shape and give the same answers."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import tolka
from tests.deploy.programs import eventually

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
STORY = "".join(f"The train left platform {number} early.\n" for number in range(12))
BOOK = [f"The committee met on {number} occasions to discuss the new harbour." for number in range(900)]


@pytest.fixture(scope="module")
def local(t5_bundle):
    with tolka.Translator(t5_bundle) as loaded:
        yield loaded


@pytest.fixture(params=["local", "client"])
def translator(request):
    return request.getfixturevalue(request.param)


def test_one_text_gives_one_translation_and_a_list_gives_a_list(translator):
    assert translator.translate(HOUSE, to="de").text == HAUS
    assert [each.text for each in translator.translate((HOUSE, ""), to="de", source="en")] == [HAUS, ""]


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        (HOUSE, {"alternatives": 2, "source": "en"}),
        (HOUSE, {"beam_size": 4, "glossary": {"house": "Villa"}}),
        ("<p>The <b>house</b> is wonderful.</p>", {"format": "html"}),
        ("Dieser Satz ist schon auf Deutsch geschrieben und bleibt deshalb, wie er ist.", {}),
    ],
)
def test_nothing_is_lost_on_the_wire(local, client, text, choices):
    assert client.translate(text, to="de", **choices) == local.translate(text, to="de", **choices)


def test_choices_reach_the_translator(translator):
    assert "Villa" in translator.translate(HOUSE, to="de", glossary={"house": "Villa"}).text
    best = translator.translate(HOUSE, to="de", alternatives=2)
    assert best.alternatives
    assert all(other.text != best.text and other.score <= best.score < 0 for other in best.alternatives)


def test_a_stream_joins_up_to_the_translation(translator):
    pieces = list(translator.stream([STORY, HOUSE], to="de", source="en"))
    joined = ["".join(piece.text for piece in pieces if piece.index == index) for index in (0, 1)]
    assert joined == [each.text for each in translator.translate([STORY, HOUSE], to="de", source="en")]
    progress = [piece.progress for piece in pieces]
    assert progress == sorted(progress)
    assert progress[-1] == 1


def test_a_stream_can_be_left_early(translator):
    stream = translator.stream(STORY.splitlines(), to="de", source="en")
    assert next(stream).index == 0
    stream.close()
    assert translator.translate(HOUSE, to="de").text == HAUS


def test_explanations_detections_and_models_survive_the_wire(local, client):
    here, there = local.explain(HOUSE, to="de"), client.explain(HOUSE, to="de")
    assert (there.translation, there.target_tokens, there.alignment) == (HAUS, here.target_tokens, here.alignment)
    assert there.cross_attention.shape == (6, 8, len(there.target_tokens), len(there.source_tokens))
    for name in ("encoder_attention", "decoder_attention", "cross_attention"):
        np.testing.assert_allclose(getattr(there, name), getattr(here, name), atol=1e-6)
    assert client.detect("Où est la gare, s'il vous plaît ?") == local.detect("Où est la gare, s'il vous plaît ?")
    assert client.models() == local.models()
    assert client.pairs() == local.pairs() == {"en": ("de", "fr", "ro")}


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"to": "ja"}, tolka.InvalidRequestError),
        ({"beam_size": -1}, tolka.InvalidRequestError),
        ({"format": "pdf"}, tolka.InvalidRequestError),
        ({"texts": "half a pair \ud83d"}, tolka.InvalidRequestError),
        ({"model": "other"}, tolka.NotFoundError),
        ({"texts": [b"bytes"]}, TypeError),
        ({"texts": BOOK, "beam_size": 4, "timeout": 0.05}, tolka.DeadlineError),
    ],
)
def test_failures_are_the_same_errors(translator, server, arguments, error):
    arguments = {"texts": HOUSE, "to": "de", "source": "en"} | arguments
    for call in (lambda: translator.translate(**arguments), lambda: list(translator.stream(**arguments))):
        with pytest.raises(error):
            call()
        assert translator.translate(HOUSE, "de").text == HAUS
        # Until a server has dropped what is left of that call, it rightly refuses the next short deadline.
        eventually(lambda: server.metric("tolka_queue_backlog_seconds") <= 1e-6, "an empty queue")


def test_a_request_past_the_message_cap_is_not_taken_for_overload(client):
    with pytest.raises(tolka.InvalidRequestError, match="in parts"):
        client.translate("a" * (9 << 20), to="de")


def test_threads_share_a_translator(translator):
    lines = STORY.splitlines()
    with ThreadPoolExecutor(6) as pool:
        apart = list(pool.map(lambda line: translator.translate(line, to="ro", source="en").text, lines))
    assert apart == [each.text for each in translator.translate(lines, to="ro", source="en")]


def test_the_async_client_answers_as_the_blocking_one(server, client):
    async def ask():
        async with tolka.AsyncClient(server.grpc_address) as other:
            with pytest.raises(tolka.InvalidRequestError):
                await other.translate(HOUSE, to="ja")
            answers = await asyncio.gather(
                other.translate(HOUSE, to="de"), other.translate([HOUSE], to="de"), other.detect(HOUSE), other.models()
            )
            streamed = "".join([piece.text async for piece in other.stream(HOUSE, to="de")])
            return answers, await other.pairs(), streamed, (await other.explain(HOUSE, to="de")).translation

    one = client.translate(HOUSE, to="de")
    assert asyncio.run(ask()) == ([one, [one], client.detect(HOUSE), client.models()], client.pairs(), HAUS, HAUS)


def test_closing_a_translator_ends_the_calls_that_wait_on_it(t5_bundle):
    translator = tolka.Translator([t5_bundle], threads=1)
    stream = translator.stream(STORY.splitlines(), to="de", source="en")
    next(stream)
    translator.close()
    translator.close()
    with pytest.raises(tolka.UnavailableError, match="closed"):
        list(stream)
    with pytest.raises(tolka.UnavailableError, match="closed"):
        translator.translate(HOUSE, to="de")


def test_each_way_in_imports_only_what_it_needs_and_exits_unclosed(server, t5_bundle):
    ways = {
        f"Client({server.grpc_address!r})": ("onnxruntime", "numpy", "aiohttp", "torch"),
        f"Translator({str(t5_bundle)!r})": ("grpc", "aiohttp", "torch", "huggingface_hub"),
    }
    for way, unwanted in ways.items():
        script = (
            f"import sys, tolka; kept = tolka.{way}; "
            f"print(kept.translate({HOUSE!r}, to='de').text, [name for name in {unwanted} if name in sys.modules])"
        )
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stdout, done.stderr) == (0, f"{HAUS} []\n", "")


def test_every_public_name_loads():
    assert [getattr(tolka, name).__name__ for name in tolka.__all__] == tolka.__all__


def test_an_endless_timeout_is_none(client):
    assert client.translate("The house is wonderful.", "de", timeout=float("inf")).text == "Das Haus ist wunderbar."


def test_a_beam_size_must_be_whole(client):
    with pytest.raises(TypeError, match="integer"):
        client.translate("Hello.", "de", beam_size=2.0)


def test_a_translator_refuses_to_work_in_a_forked_process(t5_bundle, monkeypatch):
    with tolka.Translator(t5_bundle) as translator:
        monkeypatch.setattr("tolka.local.loop_thread.os", SimpleNamespace(getpid=lambda: 0))
        with pytest.raises(tolka.UnavailableError, match="fork"):
            translator.translate("Hello.", "de")
