"""`tolka finetune`."""

from pathlib import Path
from typing import Any, get_args

import click

from tolka.cli.corpus_flags import corpus_flags, take_corpus
from tolka.cli.flags import FALLS_SHORT, PATH
from tolka.cli.jobs import say
from tolka.local.loading import RequestedDevice, is_bundle, locate
from tolka.service.errors import InvalidRequestError


@click.command()
@click.argument("model")
@click.argument("folder", metavar="DIR", type=PATH)
@corpus_flags
@click.option("--steps", type=click.IntRange(1), help="The most to take. Default: eight passes over the corpus.")
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), help="As a share of the weights' size.")
@click.option("--batch-tokens", type=click.IntRange(1), help="Of sources and translations, in one step.")
@click.option("--seed", type=int, help="Chooses the held-out pairs, the order and the dropout. Default: 0.")
@click.option("--device", type=click.Choice(get_args(RequestedDevice)), default="auto", show_default=True)
@click.pass_context
def finetune(context: click.Context, /, model: str, folder: Path, device: RequestedDevice, **flags: Any) -> None:
    """Teach a checkpoint folder or a Hugging Face id your translations, and write the result to DIR."""
    from tolka.local.export_process import require_extra

    if is_bundle(model := locate(model)):
        raise InvalidRequestError(
            f"{model} is a bundle, which cannot be trained. Name the checkpoint that it was made from."
        )
    languages, pairs = take_corpus(flags)
    require_extra(f"Training {model}")
    from tolka.model.training.loop import Recipe
    from tolka.teaching import finetuning

    recipe = Recipe(**{name: value for name, value in flags.items() if value is not None})
    before, after = finetuning.finetune(model, folder, pairs, languages, recipe, device, say)
    click.echo(f"chrF on the held-out sentences: {before:.1f} before, {after:.1f} after.")
    if after <= before:
        say(f"Nothing was gained, so {folder} was not written. More pairs may help.")
        context.exit(FALLS_SHORT)
    click.echo(f"Wrote {folder}. Compare it with `tolka evaluate`, and serve it with --model.")
