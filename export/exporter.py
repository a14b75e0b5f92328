"""Checkpoint to bundle, stage by stage."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx_ir as ir
import torch

from tolka.export.calibration.alignment_heads import alignment_heads
from tolka.export.calibration.preview import PreviewedChoice, fit_preview
from tolka.export.calibration.samples import decode_samples, live_steps
from tolka.export.graphs import cpu, cuda
from tolka.export.graphs.choice import ExactChoice
from tolka.export.graphs.inspection import inspect_graph
from tolka.export.graphs.projections import Projections
from tolka.export.precision.float16 import check_range, halve
from tolka.export.precision.int8 import quantise
from tolka.export.precision.int8_cache import fit_cache
from tolka.export.staging import staged
from tolka.export.verify import verify
from tolka.export.weights import write_graphs
from tolka.model.checkpoint import Checkpoint, load_checkpoint
from tolka.model.files import Json
from tolka.model.transformer import Transformer
from tolka.service.engine.bundle import Bundle, digest
from tolka.service.engine.cpu.fused_graphs import operators
from tolka.service.engine.cpu.target import Target
from tolka.service.manifest import Approximation, Device, Manifest, Precision, Shape, precision_for, write_manifest

_CALIBRATION = ((96, 12), (96, 20), (64, 32), (24, 48))  # (sentences, tokens)
# A larger model is slow to decode, so it gets half the sentences, each only to its end. That leaves t5-base's
# agreement as it is, but would lower t5-small's.
_LARGE_PARAMETERS = 150e6
_HELD_OUT = (128, 24)


def export_bundle(
    model: str,
    destination: Path,
    device: Device = "cpu",
    precision: Precision | None = None,
    report: Callable[[str], None] = lambda line: None,
    revision: str | None = None,
    languages: Json | None = None,
) -> Manifest:
    """`model` is a checkpoint folder or a Hugging Face id, and `languages` stands in for its `languages.json`.

    `report` is given a line for each stage, and for each slow part of one.
    """

    def detail(line: str) -> None:
        report(f"      {line}")

    precision = precision_for(device, precision)
    with staged(destination) as folder, torch.no_grad(), ThreadPoolExecutor(1) as beside:
        report(f"[1/5] Loading {model}")
        checkpoint = load_checkpoint(model, revision, languages, detail)
        origin = checkpoint.origin
        restricted = " (non-commercial use only)" if "-nc" in origin.licence.lower() else ""
        detail(f"Licence: {origin.licence}{restricted}")

        report("[2/5] Calibrating on random sentences")
        manifest, calibrated, preview = _calibrate(checkpoint, device, precision, detail)

        report(f"[3/5] Tracing the graphs for {device}, in {precision}")
        if precision == "int8":  # the check needs the kernels, and tracing leaves all cores but one idle
            beside.submit(operators, Target.chosen())
        graphs = _trace(calibrated, preview, manifest, detail)

        report("[4/5] Writing the bundle")
        write_graphs(graphs, folder)
        del graphs, calibrated, preview
        checkpoint.tokenizer.save(folder)
        manifest = manifest.model_copy(update={"files": {path.name: digest(path) for path in sorted(folder.iterdir())}})
        write_manifest(folder, manifest)

        report("[5/5] Checking the graphs against PyTorch")
        beside.shutdown()
        verdict = verify(Bundle.open(folder), checkpoint)
        detail(f"Same best token in {verdict.agreement:.0%} of steps; its score differs by {verdict.score_error:.2g}")
    return manifest


def _calibrate(
    checkpoint: Checkpoint, device: Device, precision: Precision, report: Callable[[str], None]
) -> tuple[Manifest, Transformer, PreviewedChoice | None]:
    """With the model to trace, and the preview if one is used."""
    model, tokens, config = checkpoint.model, checkpoint.tokens, checkpoint.model.config
    max_tokens = checkpoint.max_tokens
    random = np.random.default_rng(0)
    large = sum(each.numel() for each in model.parameters()) > _LARGE_PARAMETERS
    calibration = [(count // 2 if large else count, length) for count, length in _CALIBRATION]
    batches = [_HELD_OUT, *calibration] if precision == "int8" else [(32, _HELD_OUT[1])]
    sizes = [(count, min(length, max_tokens)) for count, length in batches]
    held_out, *samples = decode_samples(checkpoint, sizes, random, past_end=not large, report=report)

    preview = None
    in_steps = None
    approximations: list[Approximation] = []

    def note(record: Approximation | None) -> None:
        if record:
            approximations.append(record)
            report(f"{record.name}: {record.agreement:.1%} agreement, {'used' if record.used else 'left out'}")

    if precision == "int8":
        in_steps, cache_record = fit_cache(model, tokens, samples, held_out)
        note(cache_record)
        preview, preview_record = fit_preview(model, tokens, live_steps(*samples), live_steps(held_out))
        note(preview_record)
    elif precision == "float16":
        report(f"Activations use {check_range(model, held_out):.0%} of float16's range")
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
        alignment_heads=alignment_heads(held_out, tokens.end),
        approximations=tuple(approximations),
    )
    return manifest, in_steps or model, preview


def _trace(
    model: Transformer, preview: PreviewedChoice | None, manifest: Manifest, report: Callable[[str], None]
) -> dict[str, ir.Model]:
    model, projections = halve(model) if manifest.precision == "float16" else (model, Projections(model))
    choose, shape = preview or ExactChoice(model, manifest.tokens), manifest.shape
    device = cuda if manifest.device == "cuda" else cpu
    makers: dict[str, Callable[[], ir.Model]] = {
        "encode": lambda: device.encode_graph(model, projections, shape),
        "step": lambda: device.step_graph(model, projections, choose, shape),
        "inspect": lambda: inspect_graph(model, projections, shape),
    }
    graphs = {}
    for number, (name, make) in enumerate(makers.items(), 1):
        report(f"Graph {number} of {len(makers)}: {name}")
        graphs[name] = make()
        if manifest.precision == "int8":
            quantise(graphs[name], model.config.vocabulary_size)
    return graphs
