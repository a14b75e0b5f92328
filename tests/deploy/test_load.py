"""Each scenario of the load generator runs to its end. The figures are for people to judge."""

import re
import subprocess
import sys

import pytest

from tests.deploy.programs import ROOT
from tests.servers import PATIENCE_SECONDS
from tests.toy import sentence_pairs

BRIEFLY = ("--seconds=2", "--calm-seconds=1", "--max-requests=500")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "flags", "expected"),
    [
        ("overload", BRIEFLY, r"requests .*OK.* of calm.*times calm.*same answers afterwards +True"),
        ("soak", BRIEFLY, r"requests .*OK.*memory in minute 1.*same answers afterwards +True"),
        ("fairness", (), r"500 sentences .* s, OK.*CPU idle after +\d"),
    ],
    ids=["overload", "soak", "fairness"],
)
def test_scenario_prints_its_figures(toy_bundle, tmp_path, scenario, flags, expected):
    corpus = tmp_path / "corpus.de"
    corpus.write_text("\n".join(german for german, _ in sentence_pairs("de", "en")), "utf-8")
    command = [sys.executable, "-m", "benchmarks.load", scenario, corpus, "--model", toy_bundle, "--from=de", "--to=en"]
    printed = subprocess.check_output([*command, *flags], cwd=ROOT, text=True, timeout=PATIENCE_SECONDS)
    assert re.search(expected, printed, re.DOTALL), printed


@pytest.mark.slow
def test_limits_prints_its_figures(t5_bundle):
    command = [
        sys.executable,
        "-m",
        "benchmarks.load",
        "limits",
        "--model",
        t5_bundle,
        "--size=50000",
        "--only=gRPC",
        "--only=subtitles",
    ]
    printed = subprocess.run(command, cwd=ROOT, text=True, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS).stdout
    assert re.search(r"gRPC.*INVALID_ARGUMENT.*subtitles.* MB, health .* ms; .*OK.*worst", printed, re.DOTALL), printed
