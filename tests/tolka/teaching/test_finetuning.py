"""Toys learn that the wolf is now a fox."""

import pytest
import torch

from tests.toy import FAMILIES, PAIRS, sentence_pairs, toy_checkpoint
from tolka import InvalidRequestError
from tolka.model.checkpoint import load_checkpoint
from tolka.model.training.batches import Example, by_length
from tolka.model.training.loop import Recipe
from tolka.service.pipeline.routing import Router
from tolka.teaching.examples import examples_of
from tolka.teaching.finetuning import finetune
from tolka.teaching.workplace import Workplace

RECIPE = Recipe(steps=40, learning_rate=0.05)


def teach(family, tmp_path, name="tuned", recipe=RECIPE, report=print):
    languages = PAIRS[family][0]
    toy = (
        toy_checkpoint(family, tmp_path / "opus-mt-de-en")
        if family == "marian"
        else toy_checkpoint(family, tmp_path / "toy")
    )
    pairs = [(a, b.replace("wolf", "fox").replace("Wolf", "Fuchs")) for a, b in sentence_pairs(*languages, 200)]
    return toy, finetune(str(toy), tmp_path / name, pairs, languages, recipe, "cpu", report)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_learns_and_stays_what_it_was(family, tmp_path):
    toy, gain = teach(family, tmp_path)
    before, after = load_checkpoint(str(toy)), load_checkpoint(str(tmp_path / "tuned"))
    assert gain.after > gain.before + 3
    assert (after.origin.family, after.origin.licence) == (before.origin.family, before.origin.licence)
    assert (after.languages, after.tokens) == (before.languages, before.tokens)


def test_a_run_that_is_cut_short_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    teach("tolka", tmp_path, "whole")
    save, said = Workplace.save, []

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Workplace, "save", save_and_stop)
        teach("tolka", tmp_path, "cut")
    assert not (tmp_path / "cut").exists()
    with pytest.raises(InvalidRequestError, match="cut short"):
        teach("tolka", tmp_path, "cut", Recipe(steps=41))
    teach("tolka", tmp_path, "cut", report=said.append)
    assert "Going on from step 10." in said
    weights = (load_checkpoint(str(tmp_path / name)).model.parameters() for name in ("whole", "cut"))
    assert all(map(torch.equal, *weights))
    assert {path.name for path in tmp_path.iterdir()} == {"toy", "whole", "cut"}


def test_it_is_trained_on_what_a_server_would_show_it():
    checkpoint = load_checkpoint("google-t5/t5-small")
    (hop,) = Router({"t5": checkpoint.languages}).route("en", "de")
    pairs = [
        ("- Move %(a)s to {b}. <b>Then</b> stop.", "- Nach {b} mit %(a)s. <b>Dann</b> halt."),
        ("First place", "1. Platz"),
        ("READ THE MANUAL FIRST", "Lies erst das Handbuch"),
        ("Hello %(name)s and you.", "Hallo du."),
    ]
    *found, none = examples_of(pairs, checkpoint, hop)
    decode, prefix = checkpoint.tokenizer.decode, len(hop.source_prefix)
    assert [(decode(each.source[prefix:]), decode(each.target)) for pair in found for each in pair] == [
        ("Move X1X to X2X.", "Nach X2X mit X1X."),
        ("Then stop.", "Dann halt."),
        ("First place", "1. Platz"),
        ("Read the manual first", "Lies erst das Handbuch"),
    ]
    assert none == []


def test_a_batch_keeps_to_its_budget_with_its_padding():
    examples = [Example((1,) * (1 + n % 7), (0,), (1,) * (1 + n % 11)) for n in range(200)]
    groups = by_length(examples, 64)
    assert sorted(each for group in groups for each in group) == sorted(examples)
    for group in groups:
        assert len(group) * sum(max(len(each[side]) for each in group) for side in (0, 2)) <= 64
