"""The end of the step graph: decoder states -> the best few token ids and their log-probabilities."""

import torch
from torch import Tensor, nn

from tolka.model.transformer import Transformer
from tolka.service.engine.conventions import CANDIDATES, NEVER
from tolka.service.manifest import SpecialTokens


def ban_of(model: Transformer, tokens: SpecialTokens) -> Tensor:
    """What to add to each token's score."""
    ban = torch.zeros(model.config.vocabulary_size)
    ban[list(tokens.banned)] = NEVER
    return ban


def in_parts(states: Tensor) -> tuple[Tensor, ...]:
    """Few enough states at a time that their logits, a whole vocabulary each, stay small."""
    return torch.split(states, 128)


class ExactChoice(nn.Module):
    def __init__(self, model: Transformer, tokens: SpecialTokens) -> None:
        super().__init__()
        self.output, self.output_scale = model.output, model.config.output_scale
        self.ban = nn.Buffer(ban_of(model, tokens)) if tokens.banned else None
        self.renormalise = tokens.renormalise

    def log_probabilities(self, states: Tensor) -> Tensor:
        logits: Tensor = self.output(states * self.output_scale).float()
        if self.ban is None:
            return logits.log_softmax(-1)
        return (logits + self.ban).log_softmax(-1) if self.renormalise else logits.log_softmax(-1) + self.ban

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        scores, ids = self.log_probabilities(states).topk(CANDIDATES)
        return ids, scores
