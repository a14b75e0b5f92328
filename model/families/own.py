"""Checkpoints that `save_checkpoint` wrote. They are in our own terms already."""

from tolka.model.config import Config
from tolka.model.families.family import Family
from tolka.model.files import CONFIG_FILE, Files, Json
from tolka.service.errors import SetupError
from tolka.service.manifest import Languages
from tolka.service.tokenizer import SOURCE_FILE, TARGET_FILE, TOKENS_FILE, Tokenizer


def config(fields: Json, files: Files) -> Config:
    return Config(**fields["transformer"])


def tokenizer(files: Files, size: int) -> Tokenizer:
    files.require(TOKENS_FILE)  # each is downloaded, if the checkpoint is on the hub
    files.require(SOURCE_FILE)
    files.find(TARGET_FILE)
    try:
        loaded = Tokenizer.load(files.folder)
    except SetupError as error:  # which speaks of a bundle
        raise files.damaged("its tokenizer cannot be read") from error
    if len(loaded) > size:
        raise files.damaged(f"its tokenizer has more tokens than the model's {size}")
    return loaded


def languages(files: Files, tokenizer: Tokenizer) -> Languages:
    return Languages.model_validate(files.json(CONFIG_FILE)["languages"])


OWN = Family("tolka", config, {}, tokenizer, languages, start_token="decoder_start_token_id")
