"""Bundles of every released format keep working. Add one for each new format, and never export these again.

Each is the toy model that `tests/toy.py` trains as "tolka", in int8 for the CPU and in float16 for CUDA.
"""

from pathlib import Path

import pytest

from tolka import Translator
from tolka.service.manifest import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(
    ("kind", "device"), [("", "cpu"), ("-cuda", "cpu"), pytest.param("-cuda", "cuda", marks=pytest.mark.gpu)]
)
def test_a_stored_bundle_translates_and_explains(version, kind, device):
    german, english = "Der rote Hund sieht den Wolf.", "The red dog sees the wolf."
    with Translator(Path(__file__).parent / f"stored_bundles/format-{version}{kind}", device=device) as translator:
        assert translator.translate(german, "en", source="de", beam_size=2).text == english
        assert translator.explain(german, "en", source="de").translation == english
