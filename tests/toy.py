"""Tiny checkpoints of every family, trained on a toy language in which word order carries the meaning.

"Der rote Hund sieht den Wolf." and "Der Wolf sieht den roten Hund." differ in little but order, and French moves the
adjective, so a wrong position, scale or start token changes the words.

    folder = toy_checkpoint("marian", tmp_path / "opus-mt-de-en")
    for german, english in sentence_pairs("de", "en", 20): ...
"""

import io
import itertools
import json
import random
import shutil
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import sentencepiece
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tolka.model.checkpoint import save_checkpoint
from tolka.model.config import Config
from tolka.model.transformer import Transformer
from tolka.service.manifest import LanguageCue, Languages, SpecialTokens
from tolka.service.tokenizer import Tokenizer

PAIRS = {
    "marian": [("de", "en")],  # as the first Opus-MT models: swish, safetensors
    "marian-big": [("en", "de"), ("en", "fr")],  # as tc-big: ReLU, another end id, a float16 .bin, >>deu<<
    "m2m-100": [("de", "en"), ("de", "fr")],  # sharded safetensors
    "nllb": [("de", "en"), ("de", "fr")],  # BPE in a tokenizer.json
    "gated-t5": [("en", "de"), ("en", "fr")],  # unigram in a tokenizer.json
    "tolka": [("de", "en")],  # our own Transformer, through save_checkpoint
}
"""The pairs that each toy has learned. M2M-100 and NLLB also accept their other languages, and write nonsense."""

FAMILIES = tuple(PAIRS)
TRANSFORMERS_FAMILIES = tuple(family for family in FAMILIES if family != "tolka")

T5_PROMPTS = {"de": "to German: ", "fr": "to French: "}
MARIAN_TOKENS = {"de": ">>deu<<", "fr": ">>fra<<"}
NLLB_CODES = {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn", "zh": "zho_Hans", "zh-Hant": "zho_Hant"}

_NOUNS = {"en": "dog wolf fox fish", "de": "Hund Wolf Fuchs Fisch", "fr": "chien loup renard poisson"}
_ADJECTIVES = {"en": "red green black", "de": "rote grüne schwarze", "fr": "rouge vert noir"}
_VERBS = {"en": "sees finds loves", "de": "sieht findet liebt", "fr": "voit trouve aime"}
_MEANINGS = list(itertools.product((None, 0, 1, 2), range(4), range(3), (None, 0, 1, 2), range(4)))
random.Random(0).shuffle(_MEANINGS)
_HELD_OUT = 200

_WIDTH, _HEADS, _STEPS, _BATCH = 32, 2, 220, 24
_BART_SIZES = {
    "d_model": _WIDTH,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": _HEADS,
    "decoder_attention_heads": _HEADS,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "max_position_embeddings": 128,
    "scale_embedding": True,
    "init_std": 0.12,
    "dropout": 0.0,
    "attention_dropout": 0.0,
    "encoder_layerdrop": 0.0,
    "decoder_layerdrop": 0.0,
}

Example = tuple[list[int], list[int]]


def sentence_pairs(source: str, target: str, count: int = 20) -> list[tuple[str, str]]:
    """Up to 200 sentences that no toy was trained on, with their translations. Languages are en, de and fr."""
    return [(_say(meaning, source), _say(meaning, target)) for meaning in _MEANINGS[:_HELD_OUT][:count]]


def toy_checkpoint(family: str, folder: Path) -> Path:
    """Put a trained checkpoint in `folder`. Each family is trained once in a process."""
    return Path(shutil.copytree(_trained(family).name, folder, dirs_exist_ok=True))


def reference_input(family: str, tokenizer, text: str, source: str, target: str) -> tuple[list[int], list[int]]:
    """The source ids and the forced target ids, as transformers' own tokenizer makes them."""
    if family in ("m2m-100", "nllb"):
        tokenizer.src_lang = NLLB_CODES[source] if family == "nllb" else source
        forced = NLLB_CODES[target] if family == "nllb" else f"__{target}__"
        return tokenizer(text).input_ids, [tokenizer.convert_tokens_to_ids(forced)]
    prompt = {"gated-t5": T5_PROMPTS, "marian-big": MARIAN_TOKENS}.get(family, {}).get(target, "")
    return tokenizer(prompt + text).input_ids, []


def train_sentencepiece(languages: Sequence[str], whole_words: bool = False, **options: object) -> bytes:
    lines = [_say(meaning, language) for meaning in _MEANINGS[:300] for language in languages]
    lines += [*T5_PROMPTS.values(), "a b c d e f g h i j k l m n o p q r s t u v w x y z , ! ? < > / _ 0"]
    if whole_words:  # a unigram model only takes up a string that it has seen in several words
        lines += [line.replace(" ", f"{mark} ") for line in lines for mark in ",!"]
    model = io.BytesIO()
    settings = {"vocab_size": 200, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2} | options
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, num_threads=1, **settings
    )
    return model.getvalue()


def _say(meaning: tuple, language: str) -> str:
    def phrase(adjective: int | None, noun: int, ending: str = "") -> str:
        words = [] if adjective is None else [_ADJECTIVES[language].split()[adjective] + ending]
        words.append(_NOUNS[language].split()[noun])
        return " ".join(reversed(words) if language == "fr" else words)

    first, second = {"en": ("The", "the"), "de": ("Der", "den"), "fr": ("Le", "le")}[language]
    verb, ending = _VERBS[language].split()[meaning[2]], "n" * (language == "de")
    return f"{first} {phrase(*meaning[:2])} {verb} {second} {phrase(*meaning[3:], ending)}."


@cache
def _trained(family: str) -> tempfile.TemporaryDirectory:
    folder = tempfile.TemporaryDirectory(prefix="tolka-toy-")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # faster at this size, and the weights do not depend on the number of cores
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        torch.manual_seed(0)
        _MAKERS[family](family, Path(folder.name))
    torch.set_num_threads(threads)
    return folder


def _lessons(family: str) -> list[tuple[str, str, str, str]]:
    return [(s, t, _say(m, s), _say(m, t)) for s, t in PAIRS[family] for m in _MEANINGS[_HELD_OUT:]]


def train(model: torch.nn.Module, logits: Callable, examples: list[Example], start: int, pad: int) -> None:
    def padded(rows: list[list[int]], value: int) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)

    sources = padded([source for source, _ in examples], pad)
    inputs = padded([[start, *target[:-1]] for _, target in examples], pad)
    labels = padded([target for _, target in examples], -100)
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.95), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, _STEPS, pct_start=0.1, cycle_momentum=False)
    model.train()
    for rows in torch.randint(len(examples), (_STEPS, _BATCH)):
        scores = logits(sources[rows], sources[rows] == pad, inputs[rows])
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores.flatten(0, 1), labels[rows].flatten()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
    model.eval()


def _train_in_transformers(family: str, model, tokenizer) -> None:
    def logits(source: Tensor, padding: Tensor, target: Tensor) -> Tensor:
        return model(input_ids=source, attention_mask=~padding, decoder_input_ids=target, use_cache=False).logits

    examples = []
    for source, target, text, translation in _lessons(family):
        ids, forced = reference_input(family, tokenizer, text, source, target)
        tokenizer.tgt_lang = getattr(tokenizer, "src_lang", None)
        words = tokenizer(text_target=translation, add_special_tokens=False).input_ids
        examples.append((ids, [*forced, *words, tokenizer.eos_token_id]))
    train(model, logits, examples, model.config.decoder_start_token_id, model.config.pad_token_id)


def _shuffled_pieces(*models: bytes) -> list[str]:
    """Out of SentencePiece's order, as in the published vocab.json files."""
    cutters = [sentencepiece.SentencePieceProcessor.from_proto(model) for model in models]
    pieces = sorted({cutter.id_to_piece(i) for cutter in cutters for i in range(3, cutter.vocab_size())})
    random.Random(0).shuffle(pieces)
    return pieces


def _write_vocabulary(folder: Path, pieces: list[str]) -> str:
    (folder / "vocab.json").write_text(json.dumps({piece: token for token, piece in enumerate(pieces)}))
    return str(folder / "vocab.json")


def _marian(family: str, folder: Path) -> None:
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    big = family == "marian-big"
    source, targets = PAIRS[family][0][0], [target for _, target in PAIRS[family]]
    cutters = {
        folder / "source.spm": train_sentencepiece([source]),
        folder / "target.spm": train_sentencepiece(targets),
    }
    for path, cutter in cutters.items():
        path.write_bytes(cutter)
    words = _shuffled_pieces(*cutters.values())
    pieces = [*words[:9], "</s>", "<unk>", *MARIAN_TOKENS.values(), *words[9:]] if big else ["</s>", "<unk>", *words]
    vocabulary = _write_vocabulary(folder, [*pieces, "<pad>"])
    tokenizer = MarianTokenizer(*map(str, cutters), vocabulary, source_lang=source, target_lang="+".join(targets))
    pad, end = tokenizer.pad_token_id, tokenizer.eos_token_id
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": end, "forced_eos_token_id": end}
    activation = "relu" if big else "swish"
    model = MarianMTModel(MarianConfig(vocab_size=pad + 1, activation_function=activation, **ids, **_BART_SIZES))
    model.final_logits_bias.normal_()
    _train_in_transformers(family, model, tokenizer)
    model.generation_config.update(bad_words_ids=[[pad]], renormalize_logits=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if big:  # transformers no longer writes .bin files, but the published models still are
        (folder / "model.safetensors").unlink()
        torch.save(model.half().state_dict(), folder / "pytorch_model.bin")


def _m2m(family: str, folder: Path) -> None:
    from transformers import M2M100Config, M2M100ForConditionalGeneration, M2M100Tokenizer, NllbTokenizer

    cutter, path = train_sentencepiece(["en", "de", "fr"], model_type="bpe"), folder / "sentencepiece.bpe.model"
    path.write_bytes(cutter)
    if family == "nllb":
        tokenizer = NllbTokenizer.from_pretrained(folder, extra_special_tokens=list(NLLB_CODES.values()))
        path.unlink()
    else:
        vocabulary = _write_vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>", *_shuffled_pieces(cutter)])
        tokenizer = M2M100Tokenizer(vocabulary, str(path))
    size = len(tokenizer) + (2 if family == "nllb" else 108)  # both have rows that no token uses
    model = M2M100ForConditionalGeneration(M2M100Config(vocab_size=size, **_BART_SIZES))
    _train_in_transformers(family, model, tokenizer)
    model.save_pretrained(folder, max_shard_size="1GB" if family == "nllb" else "100KB")
    tokenizer.save_pretrained(folder)


def _gated_t5(family: str, folder: Path) -> None:
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    path = folder / "spiece.model"
    path.write_bytes(train_sentencepiece(["en", "de", "fr"], whole_words=True, pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    tokenizer = T5Tokenizer.from_pretrained(folder, extra_ids=4)
    path.unlink()
    config = T5Config(
        vocab_size=len(tokenizer) + 3,
        d_model=_WIDTH,
        num_heads=3,  # heads * head_dim is not the width, as in Flan-T5
        d_kv=16,
        d_ff=64,
        num_layers=2,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        dropout_rate=0.0,
        decoder_start_token_id=0,
        task_specific_params={f"translation_en_to_{tag}": {"prefix": text} for tag, text in T5_PROMPTS.items()},
    )
    model = T5ForConditionalGeneration(config)
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) * _WIDTH**-0.5)
    for stack in (model.encoder, model.decoder):  # or the few steps would be spent on growing these
        torch.nn.init.normal_(stack.block[0].layer[0].SelfAttention.relative_attention_bias.weight, std=2)
    _train_in_transformers(family, model, tokenizer)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _tolka(family: str, folder: Path) -> None:
    tokenizer = Tokenizer.from_sentencepiece(train_sentencepiece(["de", "en"], whole_words=True, pad_id=3))
    start, end, pad = (tokenizer.special_tokens()[piece] for piece in ("<s>", "</s>", "<pad>"))
    sizes = {"width": _WIDTH, "heads": _HEADS, "head_dim": 16, "inner_width": 64, "max_positions": 128}
    model = Transformer(
        Config(len(tokenizer), encoder_layers=1, decoder_layers=2, embedding_scale=_WIDTH**0.5, **sizes)
    )
    examples = [([*tokenizer.encode(a), end], [*tokenizer.encode(b), end]) for _, _, a, b in _lessons(family)]
    train(model, model, examples, start, pad)
    languages = Languages(sources=(LanguageCue(tag="de"),), targets=(LanguageCue(tag="en"),))
    tokens = SpecialTokens(start=start, end=end, banned=(start, pad))
    save_checkpoint(folder, model, tokenizer, languages, tokens, licence="cc0-1.0")


_MAKERS = {
    "marian": _marian,
    "marian-big": _marian,
    "m2m-100": _m2m,
    "nllb": _m2m,
    "gated-t5": _gated_t5,
    "tolka": _tolka,
}
