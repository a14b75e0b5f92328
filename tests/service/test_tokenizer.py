import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toy import FAMILIES, toy_checkpoint, train_sentencepiece
from tolka.model.checkpoint import load_checkpoint
from tolka.model.families.t5 import T5
from tolka.model.files import locate
from tolka.service.errors import SetupError
from tolka.service.tokenizer import Tokenizer

T5_SIZE = 32128
TEXTS = ["The house is wonderful.", "  Größe:\t12 ½ ﬁne…  ", "naïve 😀😀 café", "Țară și școală", "<b>a</s>b", ""]


@pytest.fixture(scope="module")
def t5() -> Tokenizer:
    return T5.tokenizer(locate("google-t5/t5-small"), T5_SIZE)


@pytest.fixture(scope="module", params=FAMILIES)
def toy(request, tmp_path_factory) -> Tokenizer:
    return load_checkpoint(str(toy_checkpoint(request.param, tmp_path_factory.mktemp("toy")))).tokenizer


@pytest.fixture
def json_only(tmp_path):
    """t5-small's tokenizer as transformers 5 saves it, with no SentencePiece file."""
    for file in ("config.json", "tokenizer.json"):
        shutil.copyfile(locate("google-t5/t5-small").require(file), tmp_path / file)
    return tmp_path


def test_t5s_ids(t5):
    assert t5.encode("The house is wonderful.") == [37, 629, 19, 1627, 5]
    assert t5.decode([0, 644, 4598, 2, 229, 32099, 19250, 5, 32127, 1]) == "Das Haus\ufffd ist wunderbar."
    assert [t5.token_text(token) for token in (629, 1, 32127)] == ["▁house", "</s>", "<unused 32127>"]


def test_tokenizer_json_cuts_as_the_sentencepiece_file_does(t5, json_only):
    converted = T5.tokenizer(locate(str(json_only)), T5_SIZE)
    for text in [*TEXTS, "<extra_id_0>"]:
        assert converted.encode_with_offsets(text) == t5.encode_with_offsets(text)


def test_a_word_added_in_fine_tuning_is_one_token(json_only):
    described = json.loads((json_only / "tokenizer.json").read_bytes())
    described["added_tokens"].append({"id": 32100, "content": "Tolka", "special": False})
    (json_only / "tokenizer.json").write_text(json.dumps(described))
    tokenizer = T5.tokenizer(locate(str(json_only)), T5_SIZE)
    assert tokenizer.encode("The Tolka house") == [37, 32100, 629]
    assert tokenizer.decode([37, 32100, 629]) == "The Tolka house"


def test_special_tokens_in_text_are_text(toy):
    special = toy.special_tokens()
    forbidden = set(special.values()) - {special["<unk>"]}
    assert forbidden.isdisjoint(toy.encode(" ".join(special) + "".join(special)))
    assert toy.decode(toy.encode("</s>")) == "</s>"


def test_every_id_decodes_and_has_a_label(toy):
    assert toy.decode(toy.special_tokens().values()) == "\ufffd"
    assert "▁" not in toy.decode(range(len(toy) + 5))
    assert all(toy.token_text(token) for token in range(len(toy) + 5))


def test_a_saved_tokenizer_behaves_the_same(toy, tmp_path):
    toy.save(tmp_path)
    loaded, text = Tokenizer.load(tmp_path), "Der grüne Wolf sees le chien 😀."
    assert loaded.encode_with_offsets(text) == toy.encode_with_offsets(text)
    assert loaded.encode_target_with_offsets(text) == toy.encode_target_with_offsets(text)
    assert loaded.decode(range(len(toy))) == toy.decode(range(len(toy)))


@pytest.mark.parametrize("file", ["tokens.json", "source.spm"])
@pytest.mark.parametrize("content", [None, b"", b"[]"])
def test_a_damaged_file_is_reported(t5, tmp_path, file, content):
    t5.save(tmp_path)
    (tmp_path / file).unlink()
    if content is not None:
        (tmp_path / file).write_bytes(content)
    with pytest.raises(SetupError, match="is damaged"):
        Tokenizer.load(tmp_path)


def test_offsets_count_code_points(t5):
    text = "😀 Größe house"
    assert [text[start:end] for _, start, end in t5.encode_with_offsets(text)] == ["", "😀", " Größe", " house"]


@settings(deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_has_ordered_offsets_and_the_same_ids(t5, text):
    spans = t5.encode_with_offsets(text)
    assert [token for token, _, _ in spans] == t5.encode(text)
    edges = [0, *(edge for _, start, end in spans for edge in (start, end)), len(text)]
    assert edges == sorted(edges)


def test_can_spell_only_what_the_model_reads_with_its_meaning(t5):
    assert [character for character in "aZäßș€ ,😀中…ﬁ，²\n\xa0▁\ud800{" if t5.can_spell(character)] == list(
        "aZäßș€ ,ﬁ，"
    )


def test_byte_pieces_spell_anything():
    tokenizer = Tokenizer.from_sentencepiece(train_sentencepiece(["en"], byte_fallback=True, vocab_size=400))
    assert tokenizer.decode(tokenizer.encode("The 中文 dog 😀")) == "The 中文 dog 😀"
    assert tokenizer.can_spell("😀")


def test_unigram_weights_are_a_distribution_over_ordinary_tokens(toy):
    weights = toy.unigram_weights()
    assert weights.shape == (len(toy),)
    assert weights.sum() == pytest.approx(1)
    assert not weights[list(toy.special_tokens().values())].any()
    assert weights.max() > 3 * np.median(weights[weights > 0])


def test_common_words_weigh_more(t5):
    the, house, wonderful = t5.unigram_weights()[t5.encode("the house wonderful")]
    assert the > house > wonderful > 0


def test_threads_share_one_tokenizer(t5):
    texts = TEXTS * 50
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(t5.encode, texts)) == list(map(t5.encode, texts))
