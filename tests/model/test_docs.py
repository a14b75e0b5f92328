"""The programs that the docs show do what the docs say."""

import re
from pathlib import Path

import pytest

from tests.model.decoding import translate
from tolka.model.checkpoint import load_checkpoint

DOCS = Path(__file__).parents[2] / "docs"


def run_program(page: str) -> None:
    (program,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    exec(program, {})


def test_the_greedy_loop(capsys):
    run_program("transformer.md")
    assert capsys.readouterr().out == "Das Haus ist wunderbar.\n"


@pytest.mark.slow
def test_training_your_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_program("models.md")
    assert translate(load_checkpoint("./numbers"), "drei eins vier", "de", "en") == "three one four"
