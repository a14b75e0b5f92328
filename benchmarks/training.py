"""Tokens a second in `tolka finetune`, beside transformers' `Seq2SeqTrainer` with its defaults, on the same examples.

python -m benchmarks.training CORPUS [--to de]      # needs `pip install accelerate`
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import median

from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from benchmarks.measures import MEASURED_MODEL, alternate, print_header, print_row, timed
from tolka.model.checkpoint import load_checkpoint
from tolka.model.training.loop import Recipe, Training
from tolka.service.pipeline.routing import Router
from tolka.teaching import corpus
from tolka.teaching.examples import examples_of

STEPS = 20


def ours(model, examples):
    """With its checks on held-out examples."""
    training = Training(load_checkpoint(model).model, examples[50:], examples[:50], Recipe(steps=STEPS))
    seconds, steps = timed(lambda: list(training.run(lambda state: None)))
    return sum(step.tokens for step in steps) / seconds


def theirs(model, examples):
    with tempfile.TemporaryDirectory() as folder:
        settings = Seq2SeqTrainingArguments(folder, num_train_epochs=1, save_strategy="no", disable_tqdm=True)
        examples = examples[: STEPS * settings.per_device_train_batch_size]
        rows = [{"input_ids": list(each.source), "labels": list(each.target)} for each in examples]
        collator = DataCollatorForSeq2Seq(AutoTokenizer.from_pretrained(model))
        trainer = Seq2SeqTrainer(AutoModelForSeq2SeqLM.from_pretrained(model), settings, collator, rows)
        return sum(each.tokens for each in examples) / timed(trainer.train)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="from English: .tsv, .tmx, .po or .xlf")
    parser.add_argument("--to", default="de")
    parser.add_argument("--model", default=MEASURED_MODEL)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    model, languages = arguments.model, ("en", arguments.to)
    checkpoint = load_checkpoint(model)
    (hop,) = Router({model: checkpoint.languages}).route(*languages)
    pairs = corpus.from_file(arguments.corpus.read_text("utf-8-sig"), arguments.corpus, languages)
    examples = [example for each in examples_of(pairs, checkpoint, hop) for example in each]
    random.Random(0).shuffle(examples)
    contenders = {"Tolka": lambda: ours(model, examples), "Seq2SeqTrainer": lambda: theirs(model, examples)}
    rates = alternate(contenders, arguments.rounds)
    ratios = sorted(one / other for one, other in zip(*rates.values(), strict=True))
    print_header(*rates, "ratio (range)")
    print_row(
        *(f"{median(each):.0f}/s" for each in rates.values()),
        f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})",
    )


if __name__ == "__main__":
    main()
