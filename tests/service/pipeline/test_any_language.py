"""A real model that is right, in many scripts, is not harmed. Its sentences are model-written."""

import io
import random

import pytest
import sentencepiece
import torch

from tests.service.text.fakes import FakeModel, run
from tests.toy import train
from tolka import Translator
from tolka.export.exporter import export_bundle
from tolka.model.checkpoint import save_checkpoint
from tolka.model.config import Config
from tolka.model.transformer import Transformer
from tolka.service.manifest import LanguageCue, Languages, SpecialTokens
from tolka.service.tokenizer import Tokenizer

BY_HEART = {
    "zh": [
        ("你好，你是谁？", "Hello, who are you?"),
        ("天很冷；我们回家。", "It is cold; we go home."),
        ("公司有300万用户。", "The firm has 3 million users."),
        ("请访问 X1X 了解详情。", "Visit X1X for details."),
        ("我在NASA工作。", "I work at NASA."),
    ],
    "ja": [("何時ですか？", "What time is it?"), ("午後3時です。", "It is 3 p.m. now.")],
    "th": [("ฉันกำลังดื่มน้ำ", "I am drinking water.")],
    "fa": [("من کتاب\u200cها را می\u200cخوانم.", "I read the books."), ("او ۲۵ سال دارد.", "He is 25 years old.")],
    "hi": [("यह ज़रूरी है।", "This is needed."), ("लड़का पढ़ता है।", "The boy reads.")],
    "tr": [("Kapıyı kilitleyin", "Lock the door"), ("19. yüzyılda kuruldu.", "It was founded in the 19th century.")],
    "de": [
        ("Wir öffnen um 18 Uhr.", "We open at 6 p.m. daily."),
        ("Es gibt 1.200.000 Bäume.", "There are 1,200,000 trees."),
        ("Er kam am 3. Oktober an.", "He came on October 3."),
        ("Es war im 19. Jahrhundert.", "It was in the 19th century."),
        ("Nimm z. B. Wasser mit.", "Take water, for example."),
    ],
}
LESSONS = [
    lesson
    for language, pairs in BY_HEART.items()
    for own, english in pairs
    for lesson in ((language, "en", own, english), ("en", language, english, own))
]


@pytest.fixture(scope="module")
def tokenizer():
    """With SentencePiece's usual normalisation, as Opus-MT, M2M-100 and NLLB have it."""
    model, lines = io.BytesIO(), [text for _, _, text, _ in LESSONS]
    cues = [f">>{language}<<" for language in ("en", *BY_HEART)]
    sizes = {"vocab_size": 450, "hard_vocab_limit": False, "character_coverage": 1.0, "model_type": "bpe"}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, pad_id=3, control_symbols=cues, minloglevel=2, **sizes
    )
    return Tokenizer.from_sentencepiece(model.getvalue())


@pytest.fixture(scope="module")
def translator(tokenizer, tmp_path_factory):
    folder, special = tmp_path_factory.mktemp("by-heart"), tokenizer.special_tokens()
    start, end, pad = (special[piece] for piece in ("<s>", "</s>", "<pad>"))
    examples = [
        ([special[f">>{target}<<"], *tokenizer.encode(text), end], [*tokenizer.encode(translation), end])
        for _, target, text, translation in LESSONS
    ]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        sizes = {"width": 64, "heads": 2, "head_dim": 32, "inner_width": 128, "max_positions": 128}
        model = Transformer(Config(len(tokenizer), encoder_layers=1, decoder_layers=1, embedding_scale=8.0, **sizes))
        train(model, model, examples, start, pad)
    sources = tuple(LanguageCue(tag=tag) for tag in ("en", *BY_HEART))
    targets = tuple(LanguageCue(tag=each.tag, source_prefix=(special[f">>{each.tag}<<"],)) for each in sources)
    tokens = SpecialTokens(start=start, end=end, banned=(start, pad))
    save_checkpoint(folder / "toy", model, tokenizer, Languages(sources=sources, targets=targets), tokens)
    export_bundle(str(folder / "toy"), folder / "bundle")
    with Translator(folder / "bundle") as loaded:
        yield loaded


@pytest.mark.parametrize(("source", "target", "text", "expected"), [each for each in LESSONS if "X1X" not in each[2]])
def test_what_it_has_learned_comes_out_exactly(translator, source, target, text, expected):
    found = translator.translate(text, target, source=source)
    assert (found.text, found.warnings) == (expected, ())


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("zh", "en", "你好，你是谁？天很冷；我们回家。", "Hello, who are you? It is cold; we go home."),
        ("en", "zh", "Hello, who are you? It is cold; we go home.", "你好，你是谁？天很冷；我们回家。"),
        ("en", "ja", "What time is it? It is 3 p.m. now.", "何時ですか？午後3時です。"),
        ("ja", "en", "何時ですか？午後３時です。", "What time is it? It is 3 p.m. now."),
        ("en", "th", "I am drinking water. I am drinking water.", "ฉันกำลังดื่มน้ำ ฉันกำลังดื่มน้ำ"),
        ("hi", "en", "यह \u095bरूरी है। ल\u095cका प\u095dता है।", "This is needed. The boy reads."),
        ("zh", "en", "请访问https://example.org/a了解详情。", "Visit https://example.org/a for details."),
        ("zh", "en", "请访问example.org/了解详情。", "Visit example.org/ for details."),
        ("zh", "en", "请访问#travel了解详情。", "Visit #travel for details."),
        ("en", "tr", "LOCK THE DOOR", "KAPIYI KİLİTLEYİN"),
        ("tr", "en", "KAPIYI KİLİTLEYİN", "LOCK THE DOOR"),
        (
            "de",
            "en",
            "Er kam am 3. Oktober an. Nimm z. B. Wasser mit.",
            "He came on October 3. Take water, for example.",
        ),
    ],
)
def test_sentences_are_found_and_joined_as_each_language_does(translator, source, target, text, expected):
    found = translator.translate(text, target, source=source)
    assert (found.text, found.warnings) == (expected, ())


def test_each_paragraph_is_read_in_its_own_language(translator):
    text = "<p>Es war im 19. Jahrhundert. Wir öffnen um 18 Uhr.</p><p>公司有300万用户。</p><p>यह ज़रूरी है।</p>"
    found = translator.translate(text, "en", format="html")
    english = "It was in the 19th century. We open at 6 p.m. daily.", "The firm has 3 million users.", "This is needed."
    assert (found.text, found.warnings) == ("".join(f"<p>{each}</p>" for each in english), ())


def test_a_paragraph_in_the_target_language_stays_and_is_reported(translator):
    found = translator.translate("Es war im 19. Jahrhundert. Wir öffnen um 18 Uhr.\n\n公司有300万用户。", "de")
    assert found.text.startswith("Es war im 19. Jahrhundert. Wir öffnen um 18 Uhr.\n\n") and "公司" not in found.text
    assert found.warnings[0].message.startswith("A paragraph is already in the target language")


@pytest.mark.parametrize(("english", "german"), [(3, 1), (1, 4)])
def test_a_paragraph_goes_through_english_on_its_own(t5_bundle, toy_bundle, english, german):
    paragraphs = ["We are going to the house. " * english, "Der <b>rote</b> Hund sieht den schwarzen Fuchs. " * german]
    with Translator([t5_bundle, toy_bundle]) as both:
        apart = [both.translate(each, "fr", format="html").text for each in paragraphs]
        together = both.translate("<hr>".join(paragraphs), "fr", format="html")
    assert "<b>rouge</b>" in together.text and not together.warnings
    assert together.text == "<hr>".join(apart)


SCRIPTS = {
    "zh": "你好是谁天很冷我们回家，？；。３ＮＡ",
    "ja": "何時ですか午後？。３",
    "th": "ฉันกำลังดื่มน้ำ ",
    "fa": "منکتابهاریخو\u200c۲۵ .",
    "hi": "यहजरूीहै\u093c\u095b\u095c। ",
    "tr": "Kapıyüzdk .,",
    "de": "iröfnemä .,?",
}


class Copier(FakeModel):
    def __init__(self, tokenizer):
        super().__init__(alphabet=tokenizer.can_spell)


@pytest.mark.parametrize("language", SCRIPTS)
def test_a_model_that_copies_is_shown_the_text_and_gives_it_back(tokenizer, language):
    choose, letters = random.Random(0), SCRIPTS[language]
    for _ in range(100):
        # Apart from words that are short, so that none looks like a code.
        text = " ".join("".join(choose.choices(letters, k=choose.randint(1, 5))) for _ in range(choose.randint(1, 9)))
        model = Copier(tokenizer)
        assert run(text, model, source=language, target=choose.choice(["en", *SCRIPTS])).text == text
        assert not any("X1X" in seen for seen in model.seen) or "." in text
