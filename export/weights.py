"""Writes graphs with one weights file between them. Equal tensors are stored once."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tolka.export.graphs.tracing import Graph

WEIGHTS_FILE = "weights.bin"
_INLINE_BYTES = 1024  # shapes and axes must be in the graph, where shape inference can read them
_ALIGNMENT_BYTES = 4096  # so that onnxruntime can map a tensor and need not copy it


def write_graphs(graphs: Mapping[str, Graph], folder: Path) -> None:
    offsets: dict[bytes, int] = {}
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for graph_name, graph in graphs.items():
            graph.prune()
            model = onnx.ModelProto()
            model.CopyFrom(graph.model)
            for name, value in graph.weights.items():
                if value.nbytes <= _INLINE_BYTES:
                    model.graph.initializer.append(numpy_helper.from_array(value, name))
                    continue
                data = np.ascontiguousarray(value).data
                fingerprint = hashlib.sha256(data).digest()
                if fingerprint not in offsets:
                    file.write(bytes(-file.tell() % _ALIGNMENT_BYTES))
                    offsets[fingerprint] = file.tell()
                    file.write(data)
                tensor = model.graph.initializer.add(
                    name=name,
                    dims=value.shape,
                    data_type=helper.np_dtype_to_tensor_dtype(value.dtype),
                    data_location=onnx.TensorProto.EXTERNAL,
                )
                place = {"location": WEIGHTS_FILE, "offset": offsets[fingerprint], "length": value.nbytes}
                for key, entry in place.items():
                    tensor.external_data.add(key=key, value=str(entry))
            (folder / f"{graph_name}.onnx").write_bytes(model.SerializeToString())
