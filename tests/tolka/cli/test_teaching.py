import json

import pytest

from tests.toy import sentence_pairs, toy_checkpoint

FILES = "--source=a.de", "--reference=a.en"
CORPUS = "--from=de", "--to=en", *FILES


@pytest.fixture(autouse=True)
def corpus(tmp_path):
    german, english = map("\n".join, zip(*sentence_pairs("de", "en", 200), strict=True))
    for name, text in {"a.de": german, "same.en": english, "a.en": english.replace("wolf", "fox")}.items():
        (tmp_path / name).write_text(text)


def test_the_round_of_evaluating_and_teaching(tolka, tmp_path, toy_bundle):
    toy = toy_checkpoint("tolka", tmp_path / "toy")
    done = tolka("finetune", toy, "tuned", *CORPUS, "--steps=40", "--learning-rate=0.05")
    assert done.returncode == 0 and "before" in done.stdout and "loss" in done.stderr
    assert "there already" in tolka("finetune", toy, "tuned", *CORPUS).stderr

    models = "--model", toy_bundle, "--model", "./tuned"
    done = tolka("evaluate", *CORPUS, *models, "--json", "--min-chrf=95")
    before, after = json.loads(done.stdout)
    assert (done.returncode, after["model"]) == (9, "./tuned") and "below 95" in done.stderr
    assert after["bleu"] > before["bleu"] and after["chrf"] > 95 and after["chrf_p"] < 0.05
    shown = tolka("evaluate", *CORPUS, *models).stdout
    assert all(each in shown for each in ("tok:13a", ", significant", "differ most", "Wolf"))


def test_no_gain_is_said_and_nothing_is_written(tolka, tmp_path):
    toy = toy_checkpoint("tolka", tmp_path / "toy")
    done = tolka("finetune", toy, "tuned", *CORPUS[:3], "--reference=same.en", "--steps=2")
    assert done.returncode == 9 and "Nothing was gained" in done.stderr
    assert not list(tmp_path.glob("*tuned*"))


def test_a_server_s_model_is_measured(tolka, tmp_path, server):
    (tmp_path / "a.tsv").write_text("The house is wonderful.\tDas Haus ist wunderbar.\n")
    flags = "--from=en", "--to=de", "--corpus=a.tsv", "--server", server.grpc_address, "--min-chrf=99", "--json"
    done = tolka("evaluate", *flags)
    assert (done.returncode, *map(json.loads(done.stdout)[0].get, ("model", "chrf"))) == (0, "google-t5/t5-small", 100)
    assert json.loads(tolka("evaluate", *flags, *["--model=google-t5/t5-small"] * 2).stdout)[1]["bleu_p"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--from=en", "--to=de", *FILES), "seems to be in 'de'"),
        ((*CORPUS[:3], "--reference=empty.tsv"), "has 200 lines"),
        ((*CORPUS[:2], "--corpus=empty.tsv"), "is empty"),
        ((*CORPUS[:2], "--corpus=a.de"), "unknown extension"),
        (CORPUS[:3], "Give either"),
    ],
)
def test_a_bad_corpus_is_refused_before_any_model_is_loaded(tolka, tmp_path, flags, cause):
    (tmp_path / "empty.tsv").write_text("\n")
    for command in (["evaluate"], ["finetune", "no/model", "tuned"]):
        done = tolka(*command, *flags)
        assert done.returncode == 2 and cause in done.stderr
