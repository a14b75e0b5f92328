"""`tolka evaluate`."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from tolka.calls import BlockingTranslator, Choices
from tolka.cli.corpus_flags import Corpus, corpus_flags, take_corpus
from tolka.cli.flags import BEAM_SIZE, FALLS_SHORT, model_flags, named_models, refuse_idle_flags, server_flags
from tolka.cli.jobs import in_requests, printable, say
from tolka.service.languages import same_language

if TYPE_CHECKING:
    from tolka.teaching.scores import Score

_SHOWN_LINES = 5


class Run(NamedTuple):
    model: str
    translations: list[str]
    seconds: float
    warnings: Counter[str]


@click.command()
@corpus_flags
@click.option("--beam-size", type=BEAM_SIZE, help="Default: 1, or the server's.")
@click.option("--json", "as_json", is_flag=True, help="Print a list with an object for each model.")
@click.option("--min-chrf", type=click.FloatRange(0, 100), help=f"Exit with {FALLS_SHORT} if a model scores less.")
@model_flags
@server_flags
@click.pass_context
def evaluate(
    context: click.Context, /, beam_size: int | None, as_json: bool, min_chrf: float | None, **flags: Any
) -> None:
    """Measure each model against your own translations. With --server, --model names one that it has loaded."""
    from tolka.teaching.scores import scores

    refuse_idle_flags(context, flags["server"], also_for_server="models")
    corpus = take_corpus(flags)
    runs = list(_runs(corpus, Choices(source=corpus.languages[0], beam_size=beam_size), **flags))
    found = scores(
        [run.translations for run in runs], [reference for _, reference in corpus.pairs], corpus.languages[1]
    )
    if as_json:
        click.echo(json.dumps(list(map(_as_object, runs, found)), indent=2))
    else:
        click.echo("\n".join(map(printable, _as_lines(corpus, runs, found))))
    if flags["server"]:
        say("A server answers lines that it has seen before from its cache, which flatters its speed.")
    failing = [(run, own) for run, own in zip(runs, found, strict=True) if own["chrf"].value < (min_chrf or 0)]
    for run, own in failing:
        say(f"{run.model} has a chrF of {own['chrf'].value:.2f}, which is below {min_chrf:g}.")
    context.exit(FALLS_SHORT if failing else 0)


def _runs(
    corpus: Corpus, choices: Choices, models: Sequence[str], pairs: Sequence[str], server: str | None, **flags: Any
) -> Iterator[Run]:
    here = {name: flags.pop(name) for name in ("device", "precision", "threads")}
    for model in named_models(models, pairs) or [""]:
        if server:
            from tolka.client.clients import Client

            with Client(server, timeout=None, **flags) as client:
                yield _run(client, model, corpus, choices | {"model": model})
        else:
            from tolka.local.translator import Translator

            with Translator([model] if model else [], cache_size_mib=0, **here) as translator:
                yield _run(translator, model, corpus, choices)


def _run(translator: BlockingTranslator, model: str, corpus: Corpus, choices: Choices) -> Run:
    to, sources = corpus.languages[1], [source for source, _ in corpus.pairs]
    translator.translate("", to, **choices)  # loading is not timed
    started = time.perf_counter()
    found = [each for texts in in_requests(sources, str) for each in translator.translate(texts, to, **choices)]
    seconds = time.perf_counter() - started
    warnings = Counter(str(warning.kind) for each in found for warning in each.warnings)
    return Run(model or _chosen(translator, corpus), [each.text for each in found], seconds, warnings)


def _chosen(translator: BlockingTranslator, corpus: Corpus) -> str:
    direct = (
        model.name
        for model in translator.models()
        if any(all(map(same_language, pair, corpus.languages)) for pair in model.pairs)
    )
    return next(direct, "through English")


def _as_object(run: Run, scores: dict[str, "Score"]) -> dict[str, object]:
    fields: dict[str, object] = {"model": run.model}
    for name, score in scores.items():
        fields |= {name: round(score.value, 2), f"{name}_signature": score.signature, f"{name}_p": score.p}
    return fields | {"lines_per_second": round(len(run.translations) / run.seconds, 1), "warnings": run.warnings}


def _as_lines(corpus: Corpus, runs: Sequence[Run], scores: Sequence[dict[str, "Score"]]) -> Iterator[str]:
    from tolka.teaching.scores import SIGNIFICANCE, most_different

    width, names = max(len("reference"), *(len(run.model) for run in runs)), {"bleu": "BLEU", "chrf": "chrF"}
    yield f"{'model':{width}}    BLEU    chrF  lines/s  warnings"
    for run, own in zip(runs, scores, strict=True):
        warnings = ", ".join(f"{count} {kind}" for kind, count in run.warnings.most_common()) or "0"
        speed = len(run.translations) / run.seconds
        yield f"{run.model:{width}}  {own['bleu'].value:6.2f}  {own['chrf'].value:6.2f}  {speed:7.1f}  {warnings}"
    yield ""
    for key, name in names.items():
        yield f"{name} on {len(corpus.pairs):,} lines: {scores[0][key].signature}"
        for run, own in zip(runs[1:], scores[1:], strict=True):
            gain, p = own[key].value - scores[0][key].value, own[key].p or 0
            verdict = "significant" if p < SIGNIFICANCE else "not significant"
            yield f"  {run.model} against {runs[0].model}: {gain:+.2f}, {verdict} (p = {p:.3f})"
    lines = most_different([run.translations for run in runs], [each for _, each in corpus.pairs], _SHOWN_LINES)
    yield from ("", f"The lines that differ most{'' if runs[1:] else ' from their reference'}:") if lines else ()
    for line in lines:
        rows = (
            *zip(("source", "reference"), corpus.pairs[line], strict=True),
            *((run.model, run.translations[line]) for run in runs),
        )
        yield from ("", *(f"  {name:{width}}  {text}" for name, text in rows))
