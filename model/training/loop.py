"""The training loop. It goes on for as long as examples that it is not shown get likelier."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from tolka.model.training.batches import Example, as_batch, by_length, endless
from tolka.model.training.loss import mean_loss, summed_loss
from tolka.model.transformer import Transformer

_SMOOTHING = 0.01  # the usual 0.1 makes a model less sure of everything, and a server would take that for doubt
_WARM_UP_STEPS = 10
_SMALLEST_SCALE = 0.01
_MOST_EPOCHS = 8
_STEPS_BETWEEN_CHECKS = (10, 200)  # half an epoch, within these bounds
_LEAST_GAIN = 0.01  # of the held-out loss; a smaller one is not worth what the model forgets for it
_PATIENCE = 2  # checks


@dataclass(frozen=True)
class Recipe:
    steps: int | None = None  # at most
    learning_rate: float = 0.002  # as a share of each weight's size
    batch_tokens: int = 768
    seed: int = 0


class Step(NamedTuple):
    loss: float
    tokens: int


class Training:
    """Its `state` is all that a later process needs to go on exactly as this one would have."""

    def __init__(
        self, model: Transformer, examples: Sequence[Example], held_out: Sequence[Example], recipe: Recipe
    ) -> None:
        self.model, self._examples, self._held_out, self._recipe = model, examples, held_out, recipe
        # The tokens that a small corpus lacks would only ever be pushed down, in every language that shares them.
        model.embedding.requires_grad_(False)
        model.output.requires_grad_(False)
        self._weights = {name: each for name, each in model.named_parameters() if each.requires_grad}
        # Families differ twentyfold in the size of their weights, so no one rate would suit them all.
        groups = [{"params": [each], "scale": max(_size(each), _SMALLEST_SCALE)} for each in self._weights.values()]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        epoch = len(by_length(examples, recipe.batch_tokens))
        self._interval = min(max(epoch // 2, _STEPS_BETWEEN_CHECKS[0]), _STEPS_BETWEEN_CHECKS[1])
        self.most_steps = recipe.steps or max(_MOST_EPOCHS * epoch, _MOST_EPOCHS * self._interval)
        self.step, self.best_step, self.best_loss = 0, 0, mean_loss(model, held_out)
        self._best = self._copy_of_weights()

    def run(self, save: Callable[[dict[str, Any]], None]) -> Iterator[Step]:
        """Leaves the model with the best weights that it has had."""
        batches = islice(endless(self._examples, self._recipe.batch_tokens, self._recipe.seed), self.step, None)
        while self.step < self.most_steps and self.step - self.best_step < _PATIENCE * self._interval:
            step = self._learn_from(next(batches))
            if self.step % self._interval == 0 or self.step == self.most_steps:
                self._check()
                save(self.state)
            yield step
        self.model.load_state_dict(self._best, strict=False)

    def _learn_from(self, examples: Sequence[Example]) -> Step:
        self.step += 1
        self.model.train()  # dropout zeroes a share of each sublayer's output, so that no one feature is relied on
        torch.manual_seed(hash((self._recipe.seed, self.step)))
        batch = as_batch(examples, self.model.embedding.weight.device)
        loss = summed_loss(self.model, batch, _SMOOTHING) / sum(len(each.target) for each in examples)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._weights.values(), 1.0, foreach=True)
        for group in self._optimiser.param_groups:
            group["lr"] = self._recipe.learning_rate * group["scale"] * _share_of_rate(self.step)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return Step(loss.item(), sum(each.tokens for each in examples))

    def _check(self) -> None:
        if (loss := mean_loss(self.model, self._held_out)) < self.best_loss * (1 - _LEAST_GAIN):
            self.best_step, self.best_loss, self._best = self.step, loss, self._copy_of_weights()

    def _copy_of_weights(self) -> dict[str, Tensor]:
        return {name: each.detach().to("cpu", copy=True) for name, each in self._weights.items()}

    @property
    def state(self) -> dict[str, Any]:
        best = self.best_step, self.best_loss, self._best
        return {"step": self.step, "weights": self._weights, "optimiser": self._optimiser.state_dict(), "best": best}

    def resume(self, state: dict[str, Any]) -> None:
        self.step, (self.best_step, self.best_loss, self._best) = state["step"], state["best"]
        self.model.load_state_dict(state["weights"], strict=False)
        self._optimiser.load_state_dict(state["optimiser"])


def _share_of_rate(step: int) -> float:
    """Warm-up: Adam's first steps rest on few gradients, and so are kept small. After that, steps shrink slowly."""
    return min(step / _WARM_UP_STEPS, (_WARM_UP_STEPS / step) ** 0.25)


def _size(weights: Tensor) -> float:
    return float(weights.detach().norm()) / math.sqrt(weights.numel())
