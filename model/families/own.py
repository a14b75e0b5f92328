"""Checkpoints that `save_checkpoint` wrote. They are in our own terms already."""

from tolka.model.config import Config
from tolka.model.families.family import Family
from tolka.model.files import CONFIG_FILE, Files, Json
from tolka.service.manifest import Languages
from tolka.service.tokenizer import SOURCE_FILE, TARGET_FILE, TOKENS_FILE, Tokenizer


def config(fields: Json, files: Files) -> Config:
    return Config(**fields["transformer"])


def tokenizer(files: Files, size: int) -> Tokenizer:
    for file in (TOKENS_FILE, SOURCE_FILE, TARGET_FILE):
        files.find(file)  # downloads it, if the checkpoint is on the hub
    return Tokenizer.load(files.folder)


def languages(files: Files, tokenizer: Tokenizer) -> Languages:
    return Languages.model_validate(files.json(CONFIG_FILE)["languages"])


OWN = Family("tolka", config, {}, tokenizer, languages, start_token="decoder_start_token_id")
