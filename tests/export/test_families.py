"""Every family, from a checkpoint to translations."""

import pytest
import torch

from tests.reference import assert_same_search
from tests.toy import PAIRS, reference_input, sentence_pairs, toy_checkpoint
from tolka import Translator
from tolka.export.exporter import export_bundle
from tolka.service.engine.scheduling.search import Query

slow = pytest.mark.slow  # these share their graphs' layout with a family that every run covers


@pytest.mark.parametrize(
    "family",
    ["marian", "m2m-100", "gated-t5", pytest.param("marian-big", marks=slow), pytest.param("nllb", marks=slow)],
)
def test_float32_search_equals_transformers(family, tmp_path):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    checkpoint = toy_checkpoint(family, tmp_path / "toy")
    export_bundle(str(checkpoint), tmp_path / "bundle", "cpu", "float32")
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    queries = []
    for source, target in PAIRS[family]:
        for text, _ in sentence_pairs(source, target, 5):
            ids, forced = reference_input(family, tokenizer, text, source, target)
            queries += [Query(tuple(ids), 60, beam_size, tuple(forced)) for beam_size in (1, 4)]
    model = AutoModelForSeq2SeqLM.from_pretrained(checkpoint, dtype=torch.float32)
    assert_same_search(model, tmp_path / "bundle", queries)


def assert_translates(bundle, family):
    with Translator(bundle) as translator:
        for source, target in PAIRS[family]:
            texts, expected = zip(*sentence_pairs(source, target, 20), strict=True)
            found = translator.translate(texts, target, source=source)
            assert sum(each.text == wanted for each, wanted in zip(found, expected, strict=True)) >= 18
            assert translator.explain(texts[0], target, source=source).alignment


def test_a_model_of_your_own_is_trained_exported_and_served(toy_bundle):
    assert_translates(toy_bundle, "tolka")


@slow
@pytest.mark.parametrize("family", ["marian", "marian-big", "m2m-100", "nllb", "gated-t5"])
def test_int8_translates(family, tmp_path):
    export_bundle(str(toy_checkpoint(family, tmp_path / "toy")), tmp_path / "bundle")
    assert_translates(tmp_path / "bundle", family)
