"""Writes graphs with one weights file between them. Equal tensors are stored once."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from tolka.service.engine.conventions import WEIGHTS_FILE

_INLINE_BYTES = 1024  # shapes and axes must be in the graph, where shape inference can read them
_ALIGNMENT_BYTES = 4096  # so that onnxruntime can map a tensor and need not copy it


def write_graphs(graphs: Mapping[str, ir.Model], folder: Path) -> None:
    offsets: dict[bytes, int] = {}
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for graph_name, model in graphs.items():
            for name, weight in RemoveUnusedNodesPass()(model).model.graph.initializers.items():
                if (tensor := weight.const_value) is not None and tensor.nbytes > _INLINE_BYTES:
                    data = np.ascontiguousarray(tensor.numpy()).data
                    if (fingerprint := hashlib.sha256(data).digest()) not in offsets:
                        file.write(bytes(-file.tell() % _ALIGNMENT_BYTES))
                        offsets[fingerprint] = file.tell()
                        file.write(data)
                    place = WEIGHTS_FILE, offsets[fingerprint], tensor.nbytes, tensor.dtype
                    weight.const_value = ir.ExternalTensor(*place, shape=ir.Shape(data.shape or ()), name=name)
            (folder / f"{graph_name}.onnx").write_bytes(ir.to_proto(model).SerializeToString())
