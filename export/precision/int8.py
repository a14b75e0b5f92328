"""The int8 pass. Each row of activations has a scale of its own, so a row never depends on its batch mates."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from tolka.export.graphs.tracing import Graph
from tolka.service.engine.conventions import TABLE_LIMIT, WEIGHT_LIMIT

_SELECTIONS = ("ReduceMax", "GatherElements")


class _Rows(NamedTuple):
    """Quantised activations: (values - zero_point) * scales * unit."""

    values: str
    zero_point: int
    scales: str  # (rows, 1)
    unit: float


def quantise(graph: Graph, vocabulary_size: int) -> None:
    """Rewrite products with constant weights, and look-ups in tables of tokens."""
    _Pass(graph, vocabulary_size).run()


def _round_rows(matrix: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(matrix).max(1), 1e-12) / np.float32(limit)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


class _Pass:
    """A row's scale is positive, so it commutes with ReLU, with maxima and with products on the right. Where it can,
    the pass leaves a wide tensor unscaled, and the scale owed until there are fewer numbers to multiply."""

    def __init__(self, graph: Graph, vocabulary_size: int) -> None:
        self._graph, self._vocabulary_size = graph, vocabulary_size
        self._nodes: list[onnx.NodeProto] = []
        self._rows: dict[str, _Rows] = {}
        self._owed: dict[str, str] = {}
        self._producers = {output: node for node in graph.model.graph.node for output in node.output}
        self._consumers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.model.graph.node:
            for name in node.input:
                self._consumers[name].append(node)

    def run(self) -> None:
        graph = self._graph.model.graph
        for node in graph.node:
            if self._is_product(node) and len(node.input) == 2 and self._is_only_ranked(node.output[0]):
                self._ranked_product(node)
            elif self._is_product(node):
                self._product(node)
            elif self._is_token_lookup(node):
                self._lookup(node)
            else:
                self._keep(node)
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

    def _is_only_ranked(self, name: str) -> bool:
        return self._all_users(
            name,
            lambda user: (
                user.op_type in _SELECTIONS or (user.op_type == "Reshape" and self._is_only_ranked(user.output[0]))
            ),
        )

    def _is_only_rectified(self, name: str) -> bool:
        return self._all_users(
            name, lambda user: user.op_type == "Relu" and self._all_users(user.output[0], self._is_product)
        )

    def _all_users(self, name: str, test: Callable[[onnx.NodeProto], bool]) -> bool:
        return bool(self._consumers[name]) and all(map(test, self._consumers[name]))

    def _keep(self, node: onnx.NodeProto) -> None:
        self._nodes.append(node)
        owed = self._owed.get(node.input[0]) if node.input else None
        if owed and node.op_type in (*_SELECTIONS, "MatMul"):
            output, node.output[0] = node.output[0], f"{node.output[0]}/unscaled"
            unscaled = node.output[0]
            if node.op_type in _SELECTIONS:
                unscaled = self._node("Cast", [unscaled], f"{output}/float", to=onnx.TensorProto.FLOAT)
            self._node("Mul", [unscaled, owed], output)
        elif owed:
            self._owed[node.output[0]] = owed

    def _product(self, node: onnx.NodeProto) -> None:
        (_, weight, *bias), (output,) = node.input, node.output
        rows, matrix = self._factors(node)
        values, scales = _round_rows(matrix, WEIGHT_LIMIT)
        row_scales = rows.scales
        if not bias and self._is_only_rectified(output):
            self._owed[output], row_scales = row_scales, self._constant("one", np.float32(1))
        inputs = [rows.values, self._constant(f"{weight}/int8", values.T), row_scales]
        inputs += [
            self._constant(f"{weight}/scales", scales * np.float32(rows.unit)),
            self._zero_point(rows.zero_point),
        ]
        # The operator's own bias is added before the rows' scales are applied, so ours comes after it.
        product = self._node("MatMulIntegerToFloat", inputs, f"{output}/product" if bias else output, "com.microsoft")
        if bias:
            self._node("Add", [product, *bias], output)

    def _ranked_product(self, node: onnx.NodeProto) -> None:
        """With one scale for all its weights, the product stays in integers, and only the few winners are converted."""
        (_, weight), (output,) = node.input, node.output
        rows, matrix = self._factors(node)
        values, (scale,) = _round_rows(matrix.reshape(1, -1), WEIGHT_LIMIT)
        weights = self._constant(f"{weight}/int8", values.reshape(matrix.shape).T)
        self._node("MatMulInteger", [rows.values, weights, self._zero_point(rows.zero_point)], output)
        unit = self._constant(f"{weight}/scale", scale * np.float32(rows.unit))
        self._owed[output] = self._node("Mul", [rows.scales, unit], f"{output}/scales")

    def _factors(self, product: onnx.NodeProto) -> tuple[_Rows, NDArray[np.float32]]:
        """Its input, quantised, and its weights as (outputs, inputs)."""
        x, matrix = product.input[0], self._graph.weights[product.input[1]]
        if x not in self._rows:
            producer = self._producers.get(x)
            rectified = producer is not None and producer.op_type == "Relu"
            self._rows[x] = self._rectified_rows(producer.input[0]) if producer and rectified else self._signed_rows(x)
        transposed = any(each.name == "transB" and each.i for each in product.attribute)
        return self._rows[x], matrix if transposed else matrix.T

    def _signed_rows(self, x: str) -> _Rows:
        """A row of zeros divides into NaNs, which become some integers, which its scale of zero then cancels."""
        peaks = self._node("ReduceMax", [self._node("Abs", [x], f"{x}/abs"), self._last_axis()], f"{x}/peaks")
        inputs = [self._node("Div", [x, peaks], f"{x}/unit"), self._constant("one_in_127", np.float32(1 / 127))]
        values = self._node("QuantizeLinear", [*inputs, self._zero_point(128)], f"{x}/uint8")
        return _Rows(values, 128, peaks, 1 / 127)

    def _rectified_rows(self, x: str) -> _Rows:
        """Unsigned saturation is ReLU already, and leaves all 255 steps for the positive values."""
        peaks = self._node("ReduceMax", [x, self._last_axis()], f"{x}/peaks", keepdims=0)
        peaks = self._node("Max", [peaks, self._constant("tiny", np.float32(1e-12))], f"{x}/positive_peaks")
        steps = self._node("Mul", [peaks, self._constant("one_in_255", np.float32(1 / 255))], f"{x}/steps")
        values = self._node("QuantizeLinear", [x, steps], f"{x}/uint8", axis=0)
        scales = self._node("Unsqueeze", [steps, self._last_axis()], f"{x}/scales")
        if x in self._owed:
            scales = self._node("Mul", [scales, self._owed[x]], f"{x}/both_scales")
        return _Rows(values, 0, scales, 1.0)

    def _lookup(self, node: onnx.NodeProto) -> None:
        (table, ids), (output,) = node.input, node.output
        values, scales = _round_rows(self._graph.weights[table], TABLE_LIMIT)
        rows = self._node("Gather", [self._constant(f"{table}/table", values), ids], f"{output}/int8")
        scale = self._node("Gather", [self._constant(f"{table}/table_scales", scales[:, None]), ids], f"{output}/scale")
        if all(user.op_type == "MatMul" and user.input[0] == output for user in self._consumers[output]):
            self._owed[self._node("Cast", [rows], output, to=onnx.TensorProto.FLOAT)] = scale
        else:
            self._node("Mul", [self._node("Cast", [rows], f"{output}/float", to=onnx.TensorProto.FLOAT), scale], output)

    def _last_axis(self) -> str:
        return self._constant("last_axis", np.array([-1]))

    def _zero_point(self, value: int) -> str:
        return self._constant(f"zero_point_{value}", np.uint8(value))

    def _constant(self, name: str, value: Any) -> str:
        self._graph.weights[f"int8/{name}"] = np.asarray(value)
        return f"int8/{name}"

    def _node(self, operator: str, inputs: list[str], output: str, domain: str = "", **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [output], output, domain=domain, **attributes))
        return output
