"""Greedy search in plain PyTorch, fed as the engine feeds a bundle."""

import torch

from tolka.model.checkpoint import Checkpoint
from tolka.service.pipeline.routing import Router


def model_input(checkpoint: Checkpoint, text: str, source: str, target: str) -> tuple[list[int], list[int]]:
    """The source ids and the forced target ids."""
    (hop,) = Router({"model": checkpoint.languages}).route(source, target, None)
    words = checkpoint.tokenizer.encode(text)
    ids = [*hop.target.source_prefix, *hop.source.source_prefix, *words, checkpoint.tokens.end]
    return ids, list(hop.target.target_prefix)


@torch.no_grad()
def greedy(checkpoint: Checkpoint, text: str, source: str, target: str, limit: int = 40) -> list[int]:
    """The decoder's tokens, from the start token to the end token."""
    model, tokens = checkpoint.model, checkpoint.tokens
    ids, forced = model_input(checkpoint, text, source, target)
    memory, cache = model.encode(torch.tensor([ids]), torch.zeros(1, len(ids), dtype=torch.bool)), {}
    written = unseen = [tokens.start, *forced]
    while len(written) < limit:
        logits = model.logits(model.decode(torch.tensor([unseen]), memory, cache))[0, -1]
        logits[list(tokens.banned)] = -torch.inf
        unseen = [int(logits.argmax())]
        written = written + unseen
        if unseen == [tokens.end]:
            break
    return written


def translate(checkpoint: Checkpoint, text: str, source: str, target: str) -> str:
    return checkpoint.tokenizer.decode(greedy(checkpoint, text, source, target))
