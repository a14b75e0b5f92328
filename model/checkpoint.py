"""Loads a published or a user's own checkpoint into the Transformer, and saves one that the user has trained."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from google.protobuf.message import DecodeError
from safetensors.torch import save_file
from torch.overrides import TorchFunctionMode

from tolka.model.cues import settle_languages
from tolka.model.families import family_of
from tolka.model.families.family import Family
from tolka.model.families.own import OWN
from tolka.model.files import CONFIG_FILE, Files, Json, locate
from tolka.model.transformer import Transformer
from tolka.model.weights import WEIGHTS_FILE, fill, read_weights, rename
from tolka.service.manifest import Languages, Origin, SpecialTokens
from tolka.service.tokenizer import Tokenizer

MAX_TOKENS = 256
_LICENCE = re.compile(r"^license:[\s\"'\[-]*(\w[\w.+-]*)", re.MULTILINE)


@dataclass(frozen=True)
class Checkpoint:
    model: Transformer
    origin: Origin
    languages: Languages
    tokens: SpecialTokens
    tokenizer: Tokenizer

    @property
    def max_tokens(self) -> int:
        """Of a source or a target in its bundle. CUDA's attention wants a multiple of 8."""
        return min(MAX_TOKENS, self.model.config.max_positions) // 8 * 8


def load_checkpoint(
    name_or_folder: str,
    revision: str | None = None,
    stated_languages: Json | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> Checkpoint:
    """Load a folder or a Hugging Face id, in float32 and in evaluation mode.

    `stated_languages` stands in for a `languages.json`. `report` is told how downloads progress.
    """
    files = locate(name_or_folder, revision, report)
    with _blaming(files):
        family = family_of(files)
        # The small files come first, so that a checkpoint which cannot be served is refused before a long download.
        size = family.config(files.json(CONFIG_FILE), files).vocabulary_size
        tokenizer = family.tokenizer(files, size)
        languages = settle_languages(files, family.languages(files, tokenizer), tokenizer, stated_languages)
        tokens = _special_tokens(files, family, size)
        lineage = files.json(CONFIG_FILE).get("tuned_from") or family.name
        origin = Origin(name=files.name, family=lineage, revision=files.revision, licence=_licence(files))
        return Checkpoint(_transformer(files, family), origin, languages, tokens, tokenizer)


def load_transformer(name_or_folder: str, revision: str | None = None) -> Transformer:
    """The weights alone, for a checkpoint that is not to be served as it is."""
    files = locate(name_or_folder, revision)
    with _blaming(files):
        return _transformer(files, family_of(files))


def save_checkpoint(
    folder: str | Path,
    model: Transformer,
    tokenizer: Tokenizer,
    languages: Languages,
    tokens: SpecialTokens,
    licence: str = "unknown",
    tuned_from: str | None = None,
) -> None:
    """Write a folder that `load_checkpoint`, `tolka export` and `tolka serve --model` read.

    `tuned_from` is the `origin.family` of the weights that training started from, whose habits are then mended too.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    fields = {
        "model_type": OWN.name,
        "license": licence,
        "tuned_from": tuned_from,
        "transformer": asdict(model.config),
        "languages": languages.model_dump(),
        "decoder_start_token_id": tokens.start,
        "eos_token_id": tokens.end,
        "suppress_tokens": tokens.banned,
        "renormalize_logits": tokens.renormalise,
    }
    # named_parameters gives a shared table once, which is what safetensors asks for.
    save_file(
        {name: weight.detach().cpu().contiguous() for name, weight in model.named_parameters()}, folder / WEIGHTS_FILE
    )
    tokenizer.save(folder)
    (folder / CONFIG_FILE).write_text(json.dumps(fields, indent=2), encoding="utf-8")


class _Uninitialised(TorchFunctionMode):
    """Drawing random weights would take longer than reading the real ones, and move a seeded training run."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return None if getattr(func, "__module__", None) == "torch.nn.init" else func(*args, **kwargs or {})


def _transformer(files: Files, family: Family) -> Transformer:
    config = family.config(files.json(CONFIG_FILE), files)
    weights = rename(read_weights(files), family.weight_names)
    if "embedding.weight" not in weights and "output.weight" in weights:
        weights["embedding.weight"] = weights["output.weight"]  # a tied table is saved under any one of its names
    # Configs are unreliable on these two: transformers 5 calls every T5 tied, Flan-T5 included.
    tied = "output.weight" not in weights or torch.equal(weights["output.weight"], weights["embedding.weight"])
    with _Uninitialised():
        model = Transformer(replace(config, tied_output=tied, output_bias="output.bias" in weights))
    fill(model, weights, files)
    return model.eval()


def _special_tokens(files: Files, family: Family, size: int) -> SpecialTokens:
    stated = (*files.json(CONFIG_FILE).items(), *files.json("generation_config.json").items())
    fields = {key: value for key, value in stated if value is not None}
    start = fields["decoder_start_token_id" if "decoder_start_token_id" in fields else family.start_token]
    end = fields["eos_token_id"][0] if isinstance(fields["eos_token_id"], list) else fields["eos_token_id"]
    banned = {words[0] for words in fields.get("bad_words_ids", ()) if len(words) == 1}
    banned.update(fields.get("suppress_tokens", ()), [fields["pad_token_id"]] if family.bans_padding else [])
    if not all(0 <= token < size for token in (start, end, *banned)):
        raise files.damaged("a special token is outside its vocabulary")
    renormalise = fields.get("renormalize_logits", False)
    return SpecialTokens(start=start, end=end, banned=tuple(sorted(banned - {end})), renormalise=renormalise)


def _licence(files: Files) -> str:
    on_card = _LICENCE.search(files.card().partition("\n---")[0])
    return on_card[1] if on_card else str(files.json(CONFIG_FILE).get("license", "unknown"))


@contextmanager
def _blaming(files: Files) -> Iterator[None]:
    """The files come from anywhere, so a field that is absent or of the wrong kind is their fault and not a bug."""
    try:
        yield
    except KeyError as error:
        raise files.damaged(f"it does not define {error}") from error
    except OSError as error:
        raise files.damaged(f"{Path(error.filename or 'a file').name}: {error.strerror}") from error
    except DecodeError as error:
        raise files.damaged("its SentencePiece model is corrupt") from error
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RuntimeError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise files.damaged(f"its files do not make sense together ({cause})") from error
