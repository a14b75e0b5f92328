"""One run of fine-tuning, from a checkpoint and pairs to a new checkpoint."""

import hashlib
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from tqdm import tqdm

from tolka.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from tolka.model.training.batches import Example
from tolka.model.training.loop import Recipe, Training
from tolka.model.training.loss import written
from tolka.service.errors import InvalidRequestError, SetupError
from tolka.service.pipeline.routing import Router
from tolka.teaching.corpus import Pair
from tolka.teaching.examples import examples_of
from tolka.teaching.scores import chrf
from tolka.teaching.workplace import Workplace

_FEWEST_SENTENCES = 10
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 200
_AVERAGED_STEPS = 10


class Gain(NamedTuple):
    """chrF on the held-out sentences."""

    before: float
    after: float


def finetune(
    model: str,
    folder: Path,
    pairs: Sequence[Pair],
    languages: Pair,
    recipe: Recipe,
    device: str,
    report: Callable[[str], None],
) -> Gain:
    """`folder` is written only if there is a gain."""
    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("PyTorch finds no usable GPU. Use --device cpu.")
    with Workplace(folder) as workplace:
        checkpoint = load_checkpoint(model, report=report)
        examples, held_out = _parted(_examples(checkpoint, pairs, languages, report), recipe.seed)
        report(f"Training on {len(examples):,} sentences, and holding out {len(held_out):,}.")
        network = checkpoint.model.to("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
        before, training = _chrf(checkpoint, held_out), Training(network, examples, held_out, recipe)
        job = hashlib.sha256(
            repr((checkpoint.origin, round(training.best_loss, 3), recipe, examples)).encode()
        ).hexdigest()
        if state := workplace.saved(job):
            training.resume(state)
            report(f"Going on from step {training.step}.")
        _run(training, lambda state: workplace.save(job, state))
        report(f"Stopped at step {training.step}. The best was {training.best_step}.")
        gain = Gain(before, _chrf(checkpoint, held_out))
        if gain.after > gain.before:
            origin, parts = checkpoint.origin, (checkpoint.tokenizer, checkpoint.languages, checkpoint.tokens)
            workplace.publish(lambda into: save_checkpoint(into, network, *parts, origin.licence, origin.family))
        return gain


def _examples(
    checkpoint: Checkpoint, pairs: Sequence[Pair], languages: Pair, report: Callable[[str], None]
) -> list[Example]:
    hop, *rest = Router({checkpoint.origin.name: checkpoint.languages}).route(*languages)
    if rest:
        raise InvalidRequestError("The model takes this pair through English. Teach it each half.")
    found = examples_of(pairs, checkpoint, hop)
    if left_out := found.count([]):
        report(f"{left_out:,} of {len(pairs):,} pairs have no words, or differ in their sentences or placeholders.")
    return list(dict.fromkeys(example for each in found for example in each))


def _parted(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """No source is on both sides."""
    sources = list(dict.fromkeys(each.source for each in examples))
    if len(sources) < _FEWEST_SENTENCES:
        raise InvalidRequestError(
            f"The corpus has {len(sources)} usable sentences. Give at least {_FEWEST_SENTENCES}, or better a thousand."
        )
    held = set(random.Random(seed).sample(sources, min(round(_HELD_OUT_SHARE * len(sources)), _MOST_HELD_OUT)))
    return [each for each in examples if each.source not in held], [each for each in examples if each.source in held]


def _chrf(checkpoint: Checkpoint, examples: Sequence[Example]) -> float:
    decode, found = checkpoint.tokenizer.decode, written(checkpoint.model, examples, checkpoint.tokens)
    return chrf(list(map(decode, found)), [decode(each.target) for each in examples])


def _run(training: Training, save: Callable[[dict[str, object]], None]) -> None:
    layout = "{l_bar}{bar}| step {n}, at most {remaining} left{postfix}"
    with tqdm(total=training.most_steps, initial=training.step, bar_format=layout, smoothing=0.05) as bar:
        losses: list[float] = []
        for step in training.run(save):
            losses = [*losses[1 - _AVERAGED_STEPS :], step.loss]
            bar.set_postfix_str(f"loss {fmean(losses):.2f}, held out {training.best_loss:.2f}", refresh=False)
            bar.update()
