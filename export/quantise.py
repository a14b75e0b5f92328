"""The int8 pass. Each row of activations has a scale of its own, so a row never depends on its batch mates."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from tolka.export.tracing import Graph

_WEIGHT_LIMIT = 64  # AVX2 adds pairs of products in 16 bits, and 2 * 255 * 64 still fits
_TABLE_LIMIT = 127


class _Rows(NamedTuple):
    """Quantised activations."""

    values: str
    scales: str  # (rows, 1)
    zero_point: str


def quantise(graph: Graph, vocabulary_size: int) -> None:
    """Rewrite products with constant weights, and look-ups in tables of tokens."""
    _Pass(graph, vocabulary_size).run()


def _round_rows(matrix: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(matrix).max(1), 1e-12) / np.float32(limit)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


class _Pass:
    def __init__(self, graph: Graph, vocabulary_size: int) -> None:
        self._graph, self._vocabulary_size = graph, vocabulary_size
        self._nodes: list[onnx.NodeProto] = []
        self._rows: dict[str, _Rows] = {}
        self._owed_scales: dict[str, str] = {}  # products that are yet to be multiplied by their rows' scales
        self._midpoints = ""
        self._rows_are_alike = (
            len({each.type.tensor_type.shape.dim[0].dim_param for each in graph.model.graph.input}) == 1
        )
        self._producers = {output: node for node in graph.model.graph.node for output in node.output}
        self._consumers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.model.graph.node:
            for name in node.input:
                self._consumers[name].append(node)

    def run(self) -> None:
        graph = self._graph.model.graph
        for node in graph.node:
            if self._is_product(node):
                self._product(node)
            elif self._is_token_lookup(node):
                self._lookup(node)
            else:
                self._nodes.append(node)
        rewritten = onnx.GraphProto(node=self._nodes)
        del graph.node[:]
        graph.node.extend(rewritten.node)
        if all(each.domain != "com.microsoft" for each in self._graph.model.opset_import):
            self._graph.model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        self._graph.prune()

    def _is_product(self, node: onnx.NodeProto) -> bool:
        return node.op_type == "Gemm" and node.input[1] in self._graph.weights

    def _is_token_lookup(self, node: onnx.NodeProto) -> bool:
        table = self._graph.weights.get(node.input[0]) if node.op_type == "Gather" else None
        return table is not None and table.ndim == 2 and len(table) == self._vocabulary_size and table.shape[1] > 1

    def _product(self, node: onnx.NodeProto) -> None:
        x, weight, *bias = node.input
        (output,) = node.output
        transposed = any(each.name == "transB" and each.i for each in node.attribute)
        matrix = self._graph.weights[weight]
        values, scales = _round_rows(matrix if transposed else matrix.T, _WEIGHT_LIMIT)
        if x not in self._rows:
            self._rows[x] = self._quantise_rows(x)
        rows = self._rows[x]
        row_scales = rows.scales
        if not bias and self._feeds_only_rectified_products(output):
            # ReLU commutes with a positive scale, so the next product can apply it, to far fewer numbers.
            self._owed_scales[output], row_scales = row_scales, self._constant("one", np.float32(1))
        inputs = [rows.values, self._constant(f"{weight}/int8", values.T), row_scales]
        inputs += [self._constant(f"{weight}/scales", scales), rows.zero_point]
        # The operator's own bias is added before the rows' scales are applied, so ours comes after it.
        product = self._node("MatMulIntegerToFloat", inputs, f"{output}/product" if bias else output, "com.microsoft")
        if bias:
            self._node("Add", [product, *bias], output)

    def _feeds_only_rectified_products(self, name: str) -> bool:
        return bool(self._consumers[name]) and all(
            user.op_type == "Relu" and all(map(self._is_product, self._consumers[user.output[0]]))
            for user in self._consumers[name]
        )

    def _quantise_rows(self, x: str) -> _Rows:
        producer = self._producers.get(x)
        last_axis = self._constant("last_axis", np.array([-1]))
        rectified = producer is not None and producer.op_type == "Relu"
        # Unsigned saturation is ReLU already, and leaves all 255 steps for the positive values.
        source = producer.input[0] if producer and rectified else x
        magnitudes = source if rectified else self._node("Abs", [x], f"{x}/abs")
        peak = self._node("ReduceMax", [magnitudes, last_axis], f"{x}/peak", keepdims=0)
        peak = self._node("Max", [peak, self._constant("tiny", np.float32(1e-12))], f"{x}/positive_peak")
        steps = 255 if rectified else 127
        scale = self._node("Mul", [peak, self._constant(f"one_in_{steps}", np.float32(1 / steps))], f"{x}/scale")
        zero_points = [] if rectified else [self._midpoint_for_each_row(scale)]
        values = self._node("QuantizeLinear", [source, scale, *zero_points], f"{x}/uint8", axis=0)
        scales = self._node("Unsqueeze", [scale, last_axis], f"{x}/scales")
        if source in self._owed_scales:
            scales = self._node("Mul", [scales, self._owed_scales[source]], f"{x}/both_scales")
        zero_point = np.uint8(0 if rectified else 128)
        return _Rows(values, scales, self._constant(f"zero_point_{zero_point}", zero_point))

    def _midpoint_for_each_row(self, scale: str) -> str:
        if not (self._midpoints and self._rows_are_alike):
            inputs = [self._constant("zero_point_128", np.uint8(128)), self._node("Shape", [scale], f"{scale}/rows")]
            self._midpoints = self._node("Expand", inputs, f"{scale}/midpoints")
        return self._midpoints

    def _lookup(self, node: onnx.NodeProto) -> None:
        (table, ids), (output,) = node.input, node.output
        values, scales = _round_rows(self._graph.weights[table], _TABLE_LIMIT)
        rows = self._node("Gather", [self._constant(f"{table}/table", values), ids], f"{output}/int8")
        rows = self._node("Cast", [rows], f"{output}/float", to=onnx.TensorProto.FLOAT)
        scale = self._node("Gather", [self._constant(f"{table}/table_scales", scales[:, None]), ids], f"{output}/scale")
        self._node("Mul", [rows, scale], output)

    def _constant(self, name: str, value: Any) -> str:
        self._graph.weights[f"int8/{name}"] = np.asarray(value)
        return f"int8/{name}"

    def _node(self, operator: str, inputs: list[str], output: str, domain: str = "", **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [output], output, domain=domain, **attributes))
        return output
