import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from tests.prose import SENTENCES
from tests.servers import running_server
from tests.toy import sentence_pairs
from tolka import Client, InvalidRequestError, Translator
from tolka.service.engine.scheduling.detours import Detours
from tolka.service.messages import Request
from tolka.service.options import Options
from tolka.service.pipeline.translator import AsyncTranslator
from tolka.service.telemetry.metrics import Metrics
from tolka.service.tokenizer import Tokenizer

GERMAN, ENGLISH = zip(*sentence_pairs("de", "en", 12), strict=True)


@pytest.fixture(scope="module")
def server(t5_bundle, toy_bundle):
    with running_server("--model", t5_bundle, "--model", toy_bundle, "--cache-size=0") as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.grpc_address) as client:
        yield client


def test_two_models_answer_under_concurrent_load(server, client):
    asked = [(text, *pair) for texts, pair in ((GERMAN, ("de", "en")), (SENTENCES, ("en", "fr"))) for text in texts]

    def translate(each):
        return client.translate(each[0], each[2], source=each[1]).text

    alone = list(map(translate, asked))
    with ThreadPoolExecutor(len(asked)) as callers:
        assert list(callers.map(translate, asked * 2)) == alone * 2
    assert alone[len(GERMAN) + 1] == "La maison est merveilleuse."
    assert server.metric("tolka_requests_total", model="toy-de-en", pair="de>en", status="OK") >= 3 * len(GERMAN)
    assert server.metric("tolka_kv_pool_used_bytes") == 0


def test_a_pivot_is_its_two_hops(client):
    texts = [*GERMAN[:3], f"{GERMAN[3]} {GERMAN[4]}\n\n  {GERMAN[5]}\n", ""]
    english = [each.text for each in client.translate(texts, "en", source="de")]
    by_hand = [each.text for each in client.translate(english, "ro", source="en")]
    pivoted = client.translate(texts, "ro", source="de-DE")
    assert [each.text for each in pivoted] == by_hand != english
    assert {each.source_language for each in pivoted} == {"de"}


def test_a_pivoted_stream_reports_progress_during_its_first_hop(client):
    text = " ".join(GERMAN)
    pieces = list(client.stream(text, "ro", source="de"))
    assert pieces[0].text == "" and pieces[0].progress <= 0.5 + 1e-6
    assert "".join(piece.text for piece in pieces) == client.translate(text, "ro", source="de").text


def test_splitting_stops_when_its_caller_leaves_and_counts_as_work_until_then(toy_bundle, monkeypatch):
    metrics, splitting, may_go_on, counted = Metrics(), threading.Event(), threading.Event(), []

    def encode(tokenizer, text):
        counted.append(text)
        splitting.set()
        assert may_go_on.wait(60)
        return [4]

    async def leave():
        call = asyncio.create_task(translator.translate(Request(["\n".join(GERMAN * 20)], "en", "de")))
        await asyncio.to_thread(splitting.wait, 60)
        call.cancel()
        await asyncio.wait([call], timeout=0.05)
        backlog = metrics.registry.get_sample_value("tolka_queue_backlog_seconds")
        may_go_on.set()
        await asyncio.wait([call])
        return backlog

    monkeypatch.setattr(Tokenizer, "encode", encode)
    with closing(AsyncTranslator([toy_bundle], Options(), metrics)) as translator:
        assert asyncio.run(leave()) > 0
    assert len(counted) == 1


def test_a_beam_of_one_is_greedy(client):
    assert client.translate(SENTENCES[:5], "de", beam_size=1) == client.translate(SENTENCES[:5], "de")


def test_alternatives_differ_keep_the_layout_and_come_best_first(client):
    found = client.translate("  The house is wonderful.\n", "de", alternatives=3)
    texts, scores = zip(*((each.text, each.score) for each in (found, *found.alternatives)), strict=True)
    assert found.text == client.translate("  The house is wonderful.\n", "de", beam_size=4).text
    assert len(set(texts)) == 4 and all(text.startswith("  ") and text.endswith("\n") for text in texts)
    assert list(scores) == sorted(scores, reverse=True) and scores[0] < 0


def test_a_stream_joins_into_the_same_translations(client):
    texts = ["\n".join(SENTENCES), "", "42", SENTENCES[1]]
    pieces = list(client.stream(texts, "de", source="en"))
    joined = ["".join(piece.text for piece in pieces if piece.index == index) for index in range(len(texts))]
    assert joined == [each.text for each in client.translate(texts, "de", source="en")]
    progress = [piece.progress for piece in pieces]
    assert progress == sorted(progress) and progress[-1] == 1


def test_an_explanation_aligns_words_and_masks_the_future(client):
    found = client.explain("Yesterday my brother bought a red bicycle.", "de", source="en")
    links = {
        found.translation[link.target_start : link.target_end]: found.source[link.source_start : link.source_end]
        for link in found.alignment
    }
    assert {"Bruder": "brother", "Fahrrad": "bicycle", "rotes": "red"}.items() <= links.items()
    assert found.cross_attention.shape == (6, 8, len(found.target_tokens), len(found.source_tokens))
    assert not np.triu(found.decoder_attention, 1).any()
    np.testing.assert_allclose(found.encoder_attention.sum(-1), 1, atol=1e-3)


def test_an_explanation_is_whole_when_greedy_search_gives_up(t5_bundle, monkeypatch):
    monkeypatch.setattr(Detours, "taken", property(lambda _: True, lambda *_: None))
    monkeypatch.setattr(Detours, "were_in_vain", lambda *_: True)
    with Translator(t5_bundle, device="cpu", threads=1) as translator:
        assert translator.explain("The house is wonderful.", "de", source="en").translation == "Das Haus ist wunderbar."


@pytest.mark.parametrize(("text", "source", "cause"), [("word " * 200, "en", "1 to 128"), (GERMAN[0], "de", "English")])
def test_what_cannot_be_explained_is_refused(client, text, source, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        client.explain(text, "fr", source=source)
