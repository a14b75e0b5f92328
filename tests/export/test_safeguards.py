"""A bundle is whole and right, or it is not there."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.toy import toy_checkpoint
from tolka.export.calibration.preview import fit_preview
from tolka.export.calibration.samples import Steps, decode_samples
from tolka.export.exporter import export_bundle
from tolka.export.graphs.choice import ExactChoice
from tolka.export.precision.int8_cache import fit_cache
from tolka.export.staging import staged
from tolka.export.verify import verify
from tolka.model.checkpoint import load_checkpoint, save_checkpoint
from tolka.model.config import Config
from tolka.model.transformer import Transformer
from tolka.service.engine.bundle import Bundle
from tolka.service.errors import SetupError
from tolka.service.manifest import SpecialTokens

HALF_WAY = """
import sys
from pathlib import Path
from tolka.export.staging import staged
with staged(Path(sys.argv[1])) as folder:
    (folder / "half").write_text("")
    print(flush=True)
    sys.stdin.read()
"""


def publish(bundle, destination):
    with staged(destination) as folder:
        shutil.copytree(bundle, folder, dirs_exist_ok=True)


@pytest.mark.parametrize("replacing", [False, True])
def test_a_killed_export_changes_nothing_and_the_next_one_clears_up(toy_bundle, tmp_path, replacing):
    destination = tmp_path / "bundle"
    if replacing:
        publish(toy_bundle, destination)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HALF_WAY, destination], **pipes) as process:
        assert process.stdout.readline()
        process.kill()
    assert Bundle.open(destination) if replacing else not destination.exists()
    publish(toy_bundle, destination)
    assert Bundle.open(destination)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [destination]


def test_exports_to_one_place_take_turns(toy_bundle, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(publish, [toy_bundle] * 4, [tmp_path / "bundle"] * 4))
    assert Bundle.open(tmp_path / "bundle").manifest == Bundle.open(toy_bundle).manifest


def test_other_files_are_never_replaced(toy_bundle, tmp_path):
    publish(toy_bundle, tmp_path / "bundle")
    (tmp_path / "bundle/notes.txt").write_text("mine")
    with pytest.raises(SetupError, match="other files"):
        publish(toy_bundle, tmp_path / "bundle")
    assert (tmp_path / "bundle/notes.txt").read_text() == "mine"


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path):
    with pytest.raises(SetupError, match="disk is full"), staged(tmp_path / "bundle") as folder:
        (folder / "weights.bin").symlink_to("/dev/full")
        (folder / "weights.bin").write_bytes(b"weights")
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def make_newer(path):
    path.write_text(json.dumps({"format_version": 2}))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.bin", flip_a_bit, "weights.bin has changed"),
        ("step.onnx", lambda path: path.unlink(), "step.onnx: No such file"),
        ("manifest.json", lambda path: path.write_text("[]"), "not a valid manifest"),
        ("manifest.json", lambda path: path.write_text(path.read_text().replace('"de"', '"fr"')), "has changed"),
        ("manifest.json", make_newer, "has format 2.*Upgrade"),
    ],
)
def test_damage_is_named(toy_bundle, tmp_path, name, damage, message):
    damage(shutil.copytree(toy_bundle, tmp_path / "bundle") / name)
    with pytest.raises(SetupError, match=message):
        Bundle.open(tmp_path / "bundle")


@torch.no_grad()
def test_graphs_that_differ_from_the_model_are_refused(toy_bundle, tmp_path):
    checkpoint = load_checkpoint(str(toy_checkpoint("tolka", tmp_path)))
    assert verify(Bundle.open(toy_bundle), checkpoint).agreement > 0.9
    checkpoint.model.decoder.positions.weight.neg_()
    with pytest.raises(SetupError, match="differ from the model"):
        verify(Bundle.open(toy_bundle), checkpoint)


@torch.no_grad()
def test_fitting_the_cache_changes_neither_the_model_nor_what_its_copy_computes(tmp_path):
    checkpoint = load_checkpoint(str(toy_checkpoint("tolka", tmp_path)))
    (sample,) = decode_samples(checkpoint, [(16, 12)], np.random.default_rng(0), past_end=True)
    inputs = sample.source, torch.zeros_like(sample.source, dtype=torch.bool), sample.target
    before = checkpoint.model(*inputs)
    in_steps, _ = fit_cache(checkpoint.model, checkpoint.tokens, [sample], sample)
    assert torch.equal(checkpoint.model(*inputs), before)
    torch.testing.assert_close(in_steps(*inputs), before, atol=1e-3, rtol=1e-3)
    source = in_steps.encode(*inputs[:2])
    in_steps.decode(sample.target, source, cache := {})
    for part in (part for pair in (*source.cache.values(), *cache.values()) for part in pair):
        assert 64 < part.abs().amax((0, 2)).min() <= part.abs().max() < 127


@torch.no_grad()
def test_leaving_out_ended_rows_changes_no_live_step(tmp_path):
    checkpoint = load_checkpoint(str(toy_checkpoint("tolka", tmp_path)))
    short, whole = (decode_samples(checkpoint, [(32, 12)], np.random.default_rng(0), each)[0] for each in (False, True))
    assert torch.equal(short.live, whole.live)
    assert not short.states[~short.live].any(-1).all()
    for name in ("written", "states", "attention"):
        torch.testing.assert_close(*(getattr(each, name)[each.live] for each in (short, whole)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("directions", "spread", "outlier", "used"),
    [(16, 6, 0, True), (16, 1, 0, True), (128, 6, 0, False), (16, 6, -1e4, False)],
)
@torch.no_grad()
def test_the_preview_is_used_only_where_it_agrees(directions, spread, outlier, used):
    torch.manual_seed(0)
    model = Transformer(Config(8001, width=128, encoder_layers=0, decoder_layers=0, output_bias=True))
    model.output.bias[2] += outlier  # it would take up the whole range of the preview's integers
    states = torch.randn(1500, directions) @ torch.eye(directions, 128) * spread
    tokens = SpecialTokens(start=0, end=1, banned=(int(model.logits(states[-1]).argmax()),), renormalise=True)
    seen, unseen = (Steps(part, ExactChoice(model, tokens)(part)[0]) for part in (states[:1000], states[1000:]))
    preview, record = fit_preview(model, tokens, seen, unseen)
    assert record.used == (preview is not None) == used
    if preview:
        ids, scores = preview(states[1000:])
        exact = model.logits(states[1000:]).index_fill(1, torch.tensor(tokens.banned), -torch.inf).log_softmax(-1)
        assert torch.equal(ids, exact.topk(ids.shape[1]).indices)
        assert (scores - exact.gather(1, ids)).abs().mean() < 0.1


@pytest.mark.slow
def test_a_bundle_may_be_larger_than_protobuf_allows(tmp_path):
    toy = load_checkpoint(str(toy_checkpoint("tolka", tmp_path / "toy")))
    config = Config(len(toy.tokenizer), 1024, inner_width=70_000, encoder_layers=1, decoder_layers=4, max_positions=32)
    save_checkpoint(tmp_path / "large", Transformer(config), toy.tokenizer, toy.languages, toy.tokens)
    manifest = export_bundle(str(tmp_path / "large"), tmp_path / "bundle", "cpu", "float32")
    assert manifest.files["weights.bin"].size_bytes > 1.3 * np.iinfo(np.int32).max
