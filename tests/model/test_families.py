"""Each family against transformers, on the same checkpoint."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, BartConfig, BartForConditionalGeneration

from tests.model.decoding import greedy, model_input, translate
from tests.toy import FAMILIES, PAIRS, TRANSFORMERS_FAMILIES, reference_input, sentence_pairs, toy_checkpoint
from tolka.model.checkpoint import load_checkpoint, load_transformer
from tolka.model.transformer import Transformer

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

UNSEEN_TEXTS = ["a quick zebra, jumping!", "Der  Wolf 😀 liebt ﬁsh", "Hundwolf?"]
ENGLISH = [
    "The house is wonderful.",
    "After three weeks of talks, the two sides agreed on Friday to reopen the harbour.",
    'She said: "It costs €12.50, doesn\'t it?"',
]


@pytest.fixture(scope="module", params=TRANSFORMERS_FAMILIES)
def both(request, tmp_path_factory):
    folder = toy_checkpoint(request.param, tmp_path_factory.mktemp("toy"))
    return request.param, load_checkpoint(str(folder)), reference_model(folder), AutoTokenizer.from_pretrained(folder)


def reference_model(name):
    return AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).eval()


@torch.no_grad()
def assert_same_logits(ours, theirs, length: int, tolerance: float = 1e-4):
    # From 3 up: M2M-100 counts positions by skipping the padding token, which a real sentence never holds.
    size = ours.config.vocabulary_size
    source, target = torch.randint(3, size, (2, 2, length), generator=torch.Generator().manual_seed(0))
    padding = torch.arange(length) >= torch.tensor([[length], [5]])
    expected = theirs(input_ids=source, attention_mask=~padding, decoder_input_ids=target).logits
    torch.testing.assert_close(ours(source, padding, target), expected, atol=tolerance, rtol=tolerance)


def reference_greedy(model, ids: list[int], forced: list[int]) -> list[int]:
    options = {"forced_bos_token_id": forced[0]} if forced else {}
    return model.generate(torch.tensor([ids]), num_beams=1, do_sample=False, max_length=40, **options)[0].tolist()


def test_logits_equal_transformers(both):
    _, ours, theirs, _ = both
    assert_same_logits(ours.model, theirs, length=100, tolerance=5e-4)


def test_token_ids_equal_transformers(both):
    family, ours, _, tokenizer = both
    for source, target in PAIRS[family]:
        for text in [text for text, _ in sentence_pairs(source, target)] + UNSEEN_TEXTS:
            assert model_input(ours, text, source, target) == reference_input(family, tokenizer, text, source, target)


def test_greedy_output_equals_transformers(both):
    family, ours, theirs, tokenizer = both
    for source, target in PAIRS[family]:
        for text, _ in sentence_pairs(source, target, 5):
            expected = reference_greedy(theirs, *reference_input(family, tokenizer, text, source, target))
            assert greedy(ours, text, source, target) == expected
            words = expected[2:] if family == "m2m-100" else expected  # it does not count __en__ as special
            assert ours.tokenizer.decode(expected) == tokenizer.decode(words, skip_special_tokens=True)


def share_correct(checkpoint, family: str) -> float:
    cases = [(*texts, *pair) for pair in PAIRS[family] for texts in sentence_pairs(*pair, 10)]
    return sum(translate(checkpoint, text, *pair) == expected for text, expected, *pair in cases) / len(cases)


@pytest.mark.parametrize("family", FAMILIES)
def test_toys_translate_sentences_that_they_never_saw(toy, family):
    assert share_correct(load_checkpoint(str(toy(family))), family) >= 0.9


@pytest.mark.parametrize(
    ("family", "mistake"),
    [
        ("marian", {"first_position": 2}),
        ("marian", {"embedding_scale": 1.0}),
        ("m2m-100", {"first_position": 0}),
        ("nllb", {"embedding_scale": 1.0}),
        ("gated-t5", {"scale_attention": True}),
    ],
)
def test_a_wrong_config_would_change_the_words(toy, family, mistake):
    right = load_checkpoint(str(toy(family)))
    wrong = Transformer(replace(right.model.config, **mistake)).eval()
    learned = {name: weight for name, weight in right.model.state_dict().items() if ".positions." not in name}
    wrong.load_state_dict(learned, strict=False)
    assert share_correct(replace(right, model=wrong), family) < share_correct(right, family)


def test_a_wrong_start_token_would_change_the_words(toy):
    right = load_checkpoint(str(toy("marian")))
    wrong = replace(right, tokens=right.tokens.model_copy(update={"start": right.tokenizer.encode("wolf")[-1]}))
    assert share_correct(wrong, "marian") < share_correct(right, "marian")


def test_bart_layout_equals_transformers(tmp_path):
    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 24}
    stacks = {f"{stack}_{size}": value for stack in ("encoder", "decoder") for size, value in sizes.items()}
    theirs = BartForConditionalGeneration(BartConfig(vocab_size=40, d_model=16, init_std=0.3, **stacks)).eval()
    theirs.save_pretrained(tmp_path)
    assert_same_logits(load_transformer(str(tmp_path)), theirs, length=12)


@pytest.mark.parametrize("name", ["google-t5/t5-small", pytest.param("google/flan-t5-small", marks=pytest.mark.slow)])
def test_published_t5_equals_transformers(name):
    ours, theirs, tokenizer = load_checkpoint(name), reference_model(name), AutoTokenizer.from_pretrained(name)
    assert_same_logits(ours.model, theirs, length=140, tolerance=2e-3)  # past the farthest relative bucket
    for text in ENGLISH:
        ids = tokenizer(f"translate English to German: {text}").input_ids
        assert model_input(ours, text, "en", "de") == (ids, [])
        assert greedy(ours, text, "en", "de") == reference_greedy(theirs, ids, [])


@pytest.mark.slow
def test_published_bart_logits_equal_transformers():
    name = "facebook/bart-large-cnn"
    assert_same_logits(load_transformer(name), reference_model(name), length=24, tolerance=1e-3)
