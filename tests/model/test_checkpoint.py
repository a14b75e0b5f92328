import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.hub import commit_of, running_hub
from tests.model.decoding import translate
from tests.toy import FAMILIES, sentence_pairs
from tolka.model.checkpoint import load_checkpoint, save_checkpoint
from tolka.service.errors import NotFoundError, SetupError
from tolka.service.manifest import Origin


def edit(path: Path, **fields) -> None:
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | fields))


def tags(folder: Path) -> tuple[list[str], list[str]]:
    languages = load_checkpoint(str(folder)).languages
    return [cue.tag for cue in languages.sources], [cue.tag for cue in languages.targets]


def refusal(folder: Path) -> str:
    with pytest.raises(SetupError) as raised:
        load_checkpoint(str(folder))
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_origin_has_the_folders_name_and_the_cards_licence(toy):
    folder = toy("nllb", "tuned")
    (folder / "README.md").write_text('---\ntags:\n- nllb\nlicense: "cc-by-nc-4.0"\n---\nlicense: mit\n')
    checkpoint = load_checkpoint(f"{folder}/")
    assert checkpoint.origin == Origin(name="tuned", family="nllb", licence="cc-by-nc-4.0")
    assert not checkpoint.model.training


def test_half_precision_weights_load_as_float32(toy):
    assert {weight.dtype for weight in load_checkpoint(str(toy("marian-big"))).model.parameters()} == {torch.float32}


def test_marian_starts_with_its_padding_token_and_never_writes_it(toy):
    folder = toy("marian")
    (folder / "generation_config.json").unlink()
    checkpoint = load_checkpoint(str(folder))
    pad = checkpoint.tokenizer.special_tokens()["<pad>"]
    assert (checkpoint.tokens.start, checkpoint.tokens.banned) == (pad, (pad,))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_checkpoint_loads_as_it_was(toy, tmp_path, family):
    before = load_checkpoint(str(toy(family)))
    save_checkpoint(tmp_path / "saved", before.model, before.tokenizer, before.languages, before.tokens, "mit")
    after = load_checkpoint(str(tmp_path / "saved"))
    torch.testing.assert_close(after.model.state_dict(), before.model.state_dict(), rtol=0, atol=0)
    assert (after.model.config, after.languages, after.tokens) == (before.model.config, before.languages, before.tokens)
    assert after.tokenizer.encode("Der rote dog.") == before.tokenizer.encode("Der rote dog.")
    assert after.origin.licence == "mit"


class TestLanguages:
    def test_model_codes_become_tags(self, toy):
        assert tags(toy("marian-big", "a")) == (["en"], ["de", "fr"])
        assert tags(toy("nllb", "b"))[1] == ["de", "en", "fr", "zh", "zh-Hant"]
        sources, targets = tags(toy("m2m-100", "c"))
        assert (sources[0], len(targets)) == ("en", 100)

    @pytest.mark.parametrize(
        ("name", "card", "sources"),
        [
            ("opus-mt-de-en-finetuned", "", ["de"]),
            ("opus-mt-tc-big-de_nl-en", "", ["de", "nl"]),
            ("opus-mt-gem-en", "* source language(s): afr deu got_Goth\n", ["af", "de", "got"]),
            ("opus-mt-ROMANCE-en", "* source languages: fr,pt_br,pt_PT,es\n", ["fr", "pt-BR", "pt-PT", "es"]),
        ],
    )
    def test_marian_falls_back_on_its_name_and_card(self, toy, name, card, sources):
        folder = toy("marian", name)
        edit(folder / "tokenizer_config.json", source_lang=None, target_lang=None)
        (folder / "README.md").write_text(card)
        assert tags(folder) == (sources, ["en"])

    def test_a_silent_checkpoint_asks_for_them_and_takes_them(self, toy):
        folder = toy("gated-t5")
        edit(folder / "config.json", task_specific_params=None)
        assert "languages.json" in refusal(folder)
        edit(folder / "languages.json", sources=["EN"], targets=["de", "fr"])
        assert "cannot tell apart" in refusal(folder)
        edit(folder / "languages.json", targets={"fra": "to French: "})
        ((english, french),) = sentence_pairs("en", "fr", 1)
        assert translate(load_checkpoint(str(folder)), english, "en", "fr") == french

    def test_flan_t5_has_t5s_tasks(self, toy):
        folder = toy("gated-t5", "flan-t5-tuned")
        edit(folder / "config.json", task_specific_params=None)
        assert tags(folder) == (["en"], ["de", "fr", "ro"])

    def test_stating_them_narrows_a_multilingual_model(self, toy):
        folder = toy("nllb")
        edit(folder / "languages.json", sources=["deu_Latn"], targets=["fr"])
        assert tags(folder) == (["de"], ["fr"])
        ((german, french),) = sentence_pairs("de", "fr", 1)
        assert translate(load_checkpoint(str(folder)), german, "de", "fr") == french
        edit(folder / "languages.json", targets=["ja"])
        assert "no token or prompt for the target language ja" in refusal(folder)
        edit(folder / "languages.json", targets="French")
        assert "is not valid" in refusal(folder)


class TestRefusals:
    def test_no_such_folder(self, tmp_path):
        for path in (tmp_path, tmp_path / "absent", ""):
            with pytest.raises(NotFoundError):
                load_checkpoint(str(path))

    @pytest.mark.parametrize(
        ("fields", "cause"),
        [
            ({"model_type": "whisper"}, "the architecture 'whisper'"),
            ({"model_type": "bart"}, "byte-level tokenizer"),
            ({"share_encoder_decoder_embeddings": False}, "separate source and target vocabularies"),
            ({"activation_function": "mish"}, "the activation 'mish'"),
            ({"decoder_ffn_dim": 8}, "decoder_ffn_dim"),
            ({"d_model": 64}, "its config implies"),
            ({"d_model": "wide"}, "do not make sense"),
            ({"decoder_layers": 3}, "no weights for decoder.layers.2"),
            ({"decoder_layers": 1}, "more layers"),
            ({"vocab_size": 20}, "more tokens"),
        ],
    )
    def test_config(self, toy, fields, cause):
        folder = toy("marian")
        edit(folder / "config.json", **fields)
        assert cause in refusal(folder)

    @pytest.mark.parametrize(
        ("family", "file"),
        [
            ("marian", "model.safetensors"),
            ("marian", "source.spm"),
            ("marian", "vocab.json"),
            ("marian-big", "pytorch_model.bin"),
            ("m2m-100", "model-00002-of-00002.safetensors"),
            ("nllb", "tokenizer.json"),
            ("tolka", "tokens.json"),
        ],
    )
    def test_a_file_cut_short_or_missing(self, toy, family, file):
        path = toy(family) / file
        path.write_bytes(path.read_bytes()[:500])
        assert "checkpoint toy cannot be loaded" in refusal(path.parent)
        path.unlink()
        assert file in refusal(path.parent)

    def test_weights_that_are_not_numbers(self, toy):
        path = toy("tolka") / "model.safetensors"
        weights = {name: weight.clone() for name, weight in load_file(path).items()}
        weights["embedding.weight"][3, 3] = torch.nan
        save_file(weights, path)
        assert "not finite" in refusal(path.parent)

    def test_code_in_a_pickle_does_not_run(self, toy, tmp_path):
        class MakesFolder:
            def __reduce__(self):
                return os.mkdir, (str(tmp_path / "ran"),)

        folder = toy("marian-big")
        torch.save({"model.shared.weight": MakesFolder()}, folder / "pytorch_model.bin")
        assert "not safe to read" in refusal(folder)
        assert not (tmp_path / "ran").exists()

    def test_a_shard_outside_the_folder(self, toy):
        folder = toy("m2m-100")
        edit(folder / "model.safetensors.index.json", weight_map={"a": "../model.safetensors"})
        assert "outside its folder" in refusal(folder)


def test_stated_languages_narrow_a_model_and_a_token_that_it_lacks_is_refused(toy):
    folder = str(toy("marian-big"))
    narrowed = load_checkpoint(folder, None, {"sources": ["en"], "targets": {"fr": ">>fra<<"}}).languages
    assert narrowed.targets == load_checkpoint(folder).languages.targets[1:]
    with pytest.raises(SetupError, match="no token >>spa<<"):
        load_checkpoint(folder, None, {"sources": ["en"], "targets": {"es": ">>spa<<"}})


HUB_SESSION = """
import sys
import huggingface_hub
from tolka.model.checkpoint import load_checkpoint
from tolka.service.errors import TolkaError

def attempt(name):
    try:
        print(load_checkpoint(name).origin.revision)
    except TolkaError as error:
        print(type(error).__name__)

attempt("toys/present")
attempt("toys/absent")
attempt("toys/present")
huggingface_hub.constants.HF_HUB_OFFLINE = True
attempt("toys/present")
attempt("toys/other")
print("transformers" in sys.modules)
"""


def test_the_hub_is_asked_only_for_what_is_needed_and_whether_it_has_changed(toy, tmp_path):
    folder, commit = toy("marian"), commit_of("toys/present")
    shutil.copy(folder / "model.safetensors", folder / "pytorch_model.bin")
    with running_hub({"toys/present": folder}) as hub:
        environment, asked = os.environ | hub.variables(tmp_path / "cache"), hub.asked
        output = subprocess.check_output([sys.executable, "-c", HUB_SESSION], env=environment, text=True)

    assert output.split() == [commit, "NotFoundError", commit, commit, "SetupError", "False"]
    assert "toys/absent" in asked[-2][1] and asked[-1] == ("HEAD", "/toys/present/resolve/main/config.json")
    assert not [path for _, path in asked if path.endswith(".bin")]
