"""The pass, from end to end."""

from pathlib import Path

import numpy as np

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu.fusing.network import UnknownGraphError
from tolka.service.engine.cpu.fusing.reading import read_network
from tolka.service.engine.cpu.fusing.sparsity import is_sparse
from tolka.service.engine.cpu.fusing.writing import Writer
from tolka.service.engine.cpu.shelf import Arrays
from tolka.service.manifest import read_manifest


def fuse(folder: Path, plain_avx2: bool) -> Arrays:
    """The graphs `encode` and `step` with their weights, or a `refusal` that says why there are none."""
    bundle = Bundle(folder, read_manifest(folder))
    weights: Arrays = {}
    try:
        network = read_network(bundle)
        sparse = is_sparse(bundle, len(network.encoder.table.scales), plain_avx2)
        settings = bundle.manifest, weights, plain_avx2, sparse
        texts = {
            "encode": Writer(*settings).encode(network.encoder, network.to_cache),
            "step": Writer(*settings).step(network.decoder, network.choice),
        }
    except UnknownGraphError as cause:
        weights, texts = {}, {"refusal": str(cause).encode()}
    return weights | {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
