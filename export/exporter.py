"""Checkpoint to bundle, stage by stage."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx_ir as ir
import torch

from tolka.export.calibration.alignment_heads import alignment_heads
from tolka.export.calibration.preview import fit_preview
from tolka.export.calibration.samples import decode_sample
from tolka.export.graphs.choice import ExactChoice
from tolka.export.graphs.cpu import cpu_graphs
from tolka.export.graphs.cuda import cuda_graphs
from tolka.export.graphs.inspection import inspect_graph
from tolka.export.graphs.projections import Projections
from tolka.export.precision.float16 import check_range, halve
from tolka.export.precision.int8 import quantise
from tolka.export.precision.int8_cache import fit_cache
from tolka.export.staging import staged
from tolka.export.verify import verify
from tolka.export.weights import write_graphs
from tolka.model.checkpoint import Checkpoint, load_checkpoint
from tolka.service.engine.bundle import Bundle, digest
from tolka.service.manifest import Approximation, Device, Manifest, Precision, Shape, precision_for, write_manifest

_MAX_TOKENS = 256
_CALIBRATION = ((96, 12), (96, 20), (64, 32), (24, 48))  # (sentences, tokens)
_HELD_OUT = (128, 24)


def export_bundle(
    model: str,
    destination: Path,
    device: Device = "cpu",
    precision: Precision | None = None,
    report: Callable[[str], None] = lambda line: None,
    revision: str | None = None,
) -> Manifest:
    """`model` is a checkpoint folder or a Hugging Face id. `report` is given a line for each stage."""
    precision = precision_for(device, precision)
    with staged(destination) as folder, torch.no_grad():
        report(f"[1/5] Loading {model}")
        checkpoint = load_checkpoint(model, revision)
        origin = checkpoint.origin
        restricted = " (non-commercial use only)" if "-nc" in origin.licence.lower() else ""
        report(f"      Licence: {origin.licence}{restricted}")
        graphs, manifest = _convert(checkpoint, device, precision, report)

        report("[4/5] Writing the bundle")
        write_graphs(graphs, folder)
        del graphs
        checkpoint.tokenizer.save(folder)
        manifest = manifest.model_copy(update={"files": {path.name: digest(path) for path in sorted(folder.iterdir())}})
        write_manifest(folder, manifest)

        report("[5/5] Checking the graphs against PyTorch")
        verdict = verify(Bundle.open(folder), checkpoint)
        report(
            f"      Same best token in {verdict.agreement:.0%} of steps; its score differs by {verdict.score_error:.2g}"
        )
    return manifest


def _convert(
    checkpoint: Checkpoint, device: Device, precision: Precision, report: Callable[[str], None]
) -> tuple[dict[str, ir.Model], Manifest]:
    model, tokens, config = checkpoint.model, checkpoint.tokens, checkpoint.model.config
    max_tokens = min(_MAX_TOKENS, config.max_positions) // 8 * 8
    random = np.random.default_rng(0)

    report("[2/5] Calibrating on random sentences")
    held_out = decode_sample(
        checkpoint, _HELD_OUT[0] if precision == "int8" else 32, min(_HELD_OUT[1], max_tokens), random
    )
    preview = None
    in_steps = None
    approximations: list[Approximation] = []
    if precision == "int8":
        samples = [decode_sample(checkpoint, count, min(length, max_tokens), random) for count, length in _CALIBRATION]
        in_steps, cache_record = fit_cache(model, samples, held_out)
        states = torch.cat([sample.states[sample.live] for sample in samples])
        preview, preview_record = fit_preview(model, tokens, states, held_out.states[held_out.live])
        approximations = [record for record in (cache_record, preview_record) if record]
        for record in approximations:
            report(f"      {record.name}: {record.agreement:.1%} agreement, {'used' if record.used else 'left out'}")
    elif precision == "float16":
        report(f"      Activations use {check_range(model, held_out):.0%} of float16's range")
    shape = Shape(
        decoder_layers=config.decoder_layers,
        heads=config.heads,
        head_dim=config.head_dim,
        max_source_tokens=max_tokens,
        max_target_tokens=max_tokens,
        cache_type="float32" if precision == "int8" and not in_steps else precision,
    )
    manifest = Manifest(
        origin=checkpoint.origin,
        device=device,
        precision=precision,
        languages=checkpoint.languages,
        tokens=tokens,
        shape=shape,
        alignment_heads=alignment_heads(model, [held_out], tokens.end),
        approximations=tuple(approximations),
    )

    report(f"[3/5] Tracing the graphs for {device}, in {precision}")
    model = in_steps or model
    model, projections = halve(model) if precision == "float16" else (model, Projections(model))
    choose = preview or ExactChoice(model, tokens)
    graphs = (cuda_graphs if device == "cuda" else cpu_graphs)(model, projections, choose, shape)
    graphs["inspect"] = inspect_graph(model, projections, shape)
    if precision == "int8":
        for graph in graphs.values():
            quantise(graph, config.vocabulary_size)
    return graphs, manifest
