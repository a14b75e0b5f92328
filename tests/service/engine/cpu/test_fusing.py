"""Whole fused graphs against the unfused ones that they were made from."""

import logging
import shutil
from unittest.mock import patch

import numpy as np
import onnx
import pytest
import torch

from tests.conftest import ROOT
from tests.toy import sentence_pairs, train_sentencepiece
from tolka import Translator
from tolka.export import exporter
from tolka.export.calibration import preview
from tolka.export.precision import int8_cache
from tolka.model.checkpoint import save_checkpoint
from tolka.model.config import Config
from tolka.model.transformer import Transformer
from tolka.service.engine.bundle import Bundle, digest
from tolka.service.engine.cpu.fused_graphs import open_fused
from tolka.service.engine.cpu.fused_pool import FusedPool
from tolka.service.engine.cpu.stock_pool import StockPool, StockSessions
from tolka.service.engine.pool import RowCopy
from tolka.service.manifest import LanguageCue, Languages, SpecialTokens, read_manifest, write_manifest
from tolka.service.tokenizer import Tokenizer

T5 = {"norm": "rms", "positions": "relative", "bias": False, "scale_attention": False, "output_scale": 0.5}
BART = {"norm_first": False, "output_bias": True, "embedding_scale": 3.0}
LAYOUTS = {
    "gated, untied, heads of 24": T5 | {"activation": "gelu_tanh", "gated": True, "tied_output": False, "head_dim": 24},
    "swish, norms last, preview": BART | {"activation": "silu"},
    "GELU, float32 cache": BART
    | {"activation": "gelu", "norm_embeddings": True, "positions": "learned", "first_position": 2},
}


@pytest.fixture(scope="session", params=[*LAYOUTS, "stored", "t5-small"])
def bundle(request, tmp_path_factory):
    """Random weights, in sizes that are multiples of nothing; and two trained models."""
    if request.param == "stored":
        return Bundle.open(ROOT / "tests/export/stored_bundles/format-1")
    if request.param == "t5-small":
        return Bundle.open(request.getfixturevalue("t5_bundle"))
    folder, has_preview = tmp_path_factory.mktemp("layout"), "preview" in request.param
    sizes = {"width": 72, "heads": 3, "head_dim": 8, "inner_width": 100, "encoder_layers": 1, "decoder_layers": 1}
    torch.manual_seed(0)
    model = Transformer(Config(6200, max_positions=48, **sizes | LAYOUTS[request.param]))
    with torch.no_grad():
        for weight in (each for each in model.parameters() if each.ndim == 1):
            weight += torch.randn_like(weight) * 0.2  # or every gain would be 1, and every bias 0
    tokens = SpecialTokens(start=1, end=2, banned=(1, 3, *range(300, 330)), renormalise=not has_preview)
    languages = Languages(sources=(LanguageCue(tag="de"),), targets=(LanguageCue(tag="en"),))
    tokenizer = Tokenizer.from_sentencepiece(train_sentencepiece(["de", "en"]))
    save_checkpoint(folder / "checkpoint", model, tokenizer, languages, tokens)
    with (
        patch.multiple(preview, _MIN_VOCABULARY=0 if has_preview else 10**6, _MIN_AGREEMENT=0, _MAX_SCORE_ERROR=9),
        patch.object(int8_cache, "_MIN_AGREEMENT", 2 if "float32" in request.param else 0),
        patch.object(exporter, "_CALIBRATION", [(64, 16)]),
        patch.object(exporter, "_HELD_OUT", (32, 16)),
    ):
        manifest = exporter.export_bundle(str(folder / "checkpoint"), folder / "bundle")
    assert [each.used for each in manifest.approximations] == ["float32" not in request.param, *[True] * has_preview]
    return Bundle.open(folder / "bundle")


def test_fused_and_unfused_graphs_score_alike_up_to_the_longest_sentence(bundle, target):
    shape, tokens, random = bundle.manifest.shape, bundle.manifest.tokens, np.random.default_rng(0)
    lengths = np.array([shape.max_source_tokens, 17, 2, 9], np.int32)
    sources = [[*random.integers(4, 60, length - 1).tolist(), tokens.end] for length in lengths]
    fused, stock = open_fused(bundle, {1})[1], StockSessions.open(bundle)
    pools = FusedPool(shape, 4, lambda: fused), StockPool(shape, 4, lambda: stock)
    for pool in pools:
        pool.write_sources(0, sources[:1])
        pool.write_sources(1, sources[1:])
    inputs, errors = np.full(4, tokens.start, np.int32), []
    for position in range(shape.max_target_tokens):
        if position == 5:
            lengths[2], inputs[2] = lengths[1], inputs[1]
            for pool in pools:
                pool.copy_rows([RowCopy(1, 2, position, lengths[1])])
        (ids, scores), (expected_ids, expected) = (each.step(inputs, np.full(4, position), lengths) for each in pools)
        assert not set(ids.flat) & set(tokens.banned)
        errors += np.where(ids == expected_ids[:, :1], np.abs(scores - expected[:, :1]), 1).min(1).tolist()
        inputs = expected_ids[:, 0].astype(np.int32)
    previewed = len(bundle.manifest.approximations) > 1  # then each estimates the softmax's sum in a way of its own
    assert np.mean(errors) < (0.07 if previewed else 0.02)


def test_a_graph_of_an_unknown_form_runs_unfused(toy_bundle, tmp_path, caplog):
    folder = shutil.copytree(toy_bundle, tmp_path / "bundle")
    model = onnx.load(folder / "step.onnx", load_external_data=False)
    norm = next(node for node in model.graph.node if node.op_type == "LayerNormalization")
    model.graph.node.append(onnx.helper.make_node("Identity", ["detour"], [norm.output[0]]))
    norm.output[0], nodes = "detour", list(model.graph.node)
    nodes.insert(nodes.index(norm) + 1, nodes.pop())
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    (folder / "step.onnx").write_bytes(model.SerializeToString())
    manifest = read_manifest(folder)
    write_manifest(
        folder, manifest.model_copy(update={"files": {name: digest(folder / name) for name in manifest.files}})
    )
    ((german, english),) = sentence_pairs("de", "en", 1)
    with caplog.at_level(logging.WARNING), Translator(folder) as translator:
        assert translator.translate(german, "en", source="de").text == english
    assert "runs unfused" in caplog.text and "Identity" in caplog.text
