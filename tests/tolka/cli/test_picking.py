"""From a pair of languages to a translation, through a hub that has toys under the recommended models' names."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from tests.hub import running_hub
from tests.servers import TOLKA, environment, running_server
from tests.toy import sentence_pairs, toy_checkpoint
from tolka import InvalidRequestError, Translator, UnavailableError
from tolka.local.export_process import ExportJob

DE_EN, EN_PT = "Helsinki-NLP/opus-mt-de-en", "Helsinki-NLP/opus-mt-tc-big-en-pt"
((GERMAN, ENGLISH),), ((_, FRENCH),) = sentence_pairs("de", "en", 1), sentence_pairs("de", "fr", 1)
FLOAT32 = "--precision=float32", "--device=cpu"  # no kernels to compile into this new cache


@pytest.fixture(scope="module")
def first_use(tmp_path_factory):
    """The toy for Portuguese writes French after >>por<<, and German after >>pob<<."""
    folder = tmp_path_factory.mktemp("picking")
    models = {DE_EN: toy_checkpoint("marian", folder / "a"), EN_PT: toy_checkpoint("marian-big", folder / "b")}
    (models[DE_EN] / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    vocabulary = models[EN_PT] / "vocab.json"
    vocabulary.write_text(vocabulary.read_text().replace(">>fra<<", ">>por<<").replace(">>deu<<", ">>pob<<"))
    with running_hub(models) as hub:
        variables = hub.variables(folder / "home") | {"TOLKA_CACHE_DIR": str(folder / "cache")}
        command = [*TOLKA, "translate", "--from=de", "--to=pt", *FLOAT32, GERMAN]
        done = subprocess.run(command, env=environment(variables), capture_output=True, text=True)
        yield SimpleNamespace(hub=hub, variables=variables, done=done)


@pytest.fixture
def translator(first_use):
    said = []
    with (
        patch.dict(os.environ, first_use.variables),
        Translator(device="cpu", precision="float32", report=said.append) as made,
    ):
        made.said = said
        yield made


def test_a_first_use_fetches_both_models_and_names_them_with_their_licences(first_use):
    assert (first_use.done.returncode, first_use.done.stdout) == (0, f"{FRENCH}\n"), first_use.done.stderr
    assert [line for line in first_use.done.stderr.splitlines() if line.startswith("Using")] == [
        f"Using {DE_EN} for de to en (licence: apache-2.0)",
        f"Using {EN_PT} for en to pt, pt-BR (licence: cc-by-4.0)",
    ]


def test_the_next_use_detects_its_source_and_needs_no_hub(tolka, first_use):
    first_use.hub.asked.clear()
    german, english = (" ".join(side) for side in zip(*sentence_pairs("de", "en", 3), strict=True))
    assert tolka("translate", "--to=en", *FLOAT32, german, variables=first_use.variables).stdout == f"{english}\n"
    assert first_use.hub.asked == []


def test_models_lists_what_is_cached_with_the_cards_licence(tolka, first_use):
    def rows(*flags):
        return [
            " ".join(line.split())
            for line in tolka("models", *flags, variables=first_use.variables).stdout.splitlines()
        ]

    assert rows("--from=DE", "--to=uk") == [
        "FROM TO MODEL LICENCE CACHED",
        f"de uk {DE_EN} + Helsinki-NLP/opus-mt-en-uk apache-2.0 + cc-by-4.0 yes + no",
    ]
    assert {f"en pt {EN_PT} cc-by-4.0 yes", "en de google-t5/t5-base apache-2.0 no"} < set(rows())
    assert {row.split()[1] for row in rows("--to=es")[1:]} == {"es"}
    assert len(rows("--from=zh")) > 40


def test_a_translator_adds_a_model_while_a_stream_is_open(translator):
    german, english = zip(*sentence_pairs("de", "en", 8), strict=True)
    stream = translator.stream(german, "en", source="de")
    pieces = [next(stream)]
    assert translator.pairs() == {"de": ("en",)}
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda to: translator.translate(ENGLISH, to).text, ["pt", "pt-BR"] * 2)
        assert list(found) == [FRENCH, GERMAN] * 2
    assert tuple(piece.text for piece in (*pieces, *stream) if piece.text) == english
    assert [each.name for each in translator.models()] == [DE_EN, EN_PT]
    assert len(translator.said) == 2


def test_what_needs_no_model_loads_none(translator):
    kept = translator.translate(["The house is wonderful.", "Dziękuję bardzo"], "en")
    assert [(each.text, each.warnings[0].kind) for each in kept] == [
        ("The house is wonderful.", "already_target_language"),
        ("Dziękuję bardzo", "unserved_language"),
    ]
    assert [piece.text for piece in translator.stream(GERMAN, "de", source="de")] == [GERMAN]
    assert translator.detect("Où est la gare, s'il vous plaît ?")[0].language == "fr"
    with pytest.raises(InvalidRequestError, match="already in the target"):
        translator.explain(ENGLISH, "en", source="en")
    translator.close()
    with pytest.raises(UnavailableError, match="closed"):
        translator.translate(ENGLISH, "pt")
    assert translator.said == []


def test_a_named_model_is_the_only_one(toy_bundle):
    with Translator(toy_bundle) as translator, pytest.raises(InvalidRequestError, match="Served: de to en"):
        translator.translate(ENGLISH, "pt", source="en")


def test_a_translator_describes_the_default_model_before_any_call(monkeypatch, tmp_path, t5_float32_bundle):
    asked = []

    def run_apart(job, report):
        asked.append(job.model)
        shutil.copytree(t5_float32_bundle, job.destination, copy_function=os.symlink)

    monkeypatch.setattr(ExportJob, "run_apart", run_apart)
    monkeypatch.setenv("TOLKA_CACHE_DIR", str(tmp_path))
    with Translator(device="cpu", precision="float32") as translator:
        assert asked == []
        assert translator.pairs() == {"en": ("de", "fr", "ro")}
        assert translator.translate("The house is wonderful.", "de").text == "Das Haus ist wunderbar."
    assert asked == ["google-t5/t5-base"]


def test_a_server_loads_at_start_what_its_named_models_lack_and_nothing_later(first_use, t5_float32_bundle):
    first_use.hub.asked.clear()
    flags = "--languages=en,de", "--model", t5_float32_bundle, *FLOAT32
    with running_server(*flags, variables=first_use.variables) as server:
        server.wait_for(f"Using {DE_EN} for de to en (licence: apache-2.0)")
        assert server.http("/translate", {"q": GERMAN, "source": "de", "target": "en"}).json() == {
            "translatedText": ENGLISH
        }
        assert server.http("/translate", {"q": ENGLISH, "source": "en", "target": "es"}).status == 400
    assert first_use.hub.asked == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "status", "code", "said"),
    [("/", 403, 4, "refuses access"), ("/tree/", 501, 4, "listing the files"), ("/", 404, 3, "no model")],
)
def test_a_failure_of_the_hub_ends_the_command_with_one_line(tolka, first_use, tmp_path, path, status, code, said):
    variables = first_use.hub.variables(tmp_path) | {"TOLKA_CACHE_DIR": tmp_path / "cache"}
    with patch.dict(first_use.hub.faults, {path: status}):
        done = tolka("translate", "--from=de", "--to=en", GERMAN, variables=variables)
    progress, failure = done.stderr.splitlines()
    assert (done.returncode, "Loading" in progress, said in failure) == (code, True, True)
