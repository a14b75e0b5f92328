"""What `tolka evaluate` and `tolka finetune` share: the flags that name a corpus."""

from pathlib import Path
from typing import Any, NamedTuple

import click

from tolka.cli.files import read_bytes
from tolka.cli.flags import PATH, Command, with_flags
from tolka.service.languages import normalise_tag
from tolka.service.text.formats import decoded


class Corpus(NamedTuple):
    languages: tuple[str, str]
    pairs: list[tuple[str, str]]


def corpus_flags(command: Command) -> Command:
    return with_flags(
        command,
        click.option("--from", "source_language", required=True, metavar="LANGUAGE", help="The sources' language."),
        click.option("--to", "target_language", required=True, metavar="LANGUAGE", help="The translations' language."),
        click.option("--source", type=PATH, help="Texts, one on each line."),
        click.option("--reference", type=PATH, help="Their translations, line by line."),
        click.option("--corpus", type=PATH, help="Both in one file: .tsv, .tmx, .po, .xlf or .xliff."),
        click.option("--encoding", default="utf-8", metavar="NAME", help="Of these files."),
        click.option("--trust-languages", is_flag=True, help="Go on even if the text seems to be in other languages."),
    )


def take_corpus(flags: dict[str, Any]) -> Corpus:
    """Takes its flags out of `flags`."""
    from tolka.teaching import corpus

    source, reference, both, encoding = map(flags.pop, ("source", "reference", "corpus", "encoding"))
    languages = normalise_tag(flags.pop("source_language")), normalise_tag(flags.pop("target_language"))

    def read(path: Path) -> str:
        return decoded(read_bytes(path), path, encoding)

    if both and not (source or reference):
        pairs = corpus.from_file(read(both), both, languages)
    elif source and reference and not both:
        pairs = corpus.from_lines(read(source), read(reference), (source, reference))
    else:
        raise click.UsageError("Give either --source and --reference, or --corpus.")
    if not flags.pop("trust_languages"):
        corpus.check_languages(pairs, languages)
    return Corpus(languages, pairs)
