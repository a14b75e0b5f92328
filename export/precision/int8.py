"""The int8 pass. Each row of activations has a scale of its own, so a row never depends on its batch mates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir
from numpy import float32, uint8
from onnx_ir import Node, Value

from tolka.export.rounding import round_rows, round_whole
from tolka.service.engine.conventions import TABLE_LIMIT

_SELECTIONS = ("ReduceMax", "GatherElements")
_LAST_AXIS, _FLOAT = np.array([-1]), ir.DataType.FLOAT


class _Rows(NamedTuple):
    """Quantised activations: (values - zero_point) * scales * unit."""

    values: Value
    zero_point: uint8
    scales: Value  # (rows, 1)
    unit: float32


def quantise(model: ir.Model, vocabulary_size: int) -> None:
    """Rewrite products with constant weights, and look-ups in tables of tokens."""
    model.opset_imports.setdefault("com.microsoft", 1)
    _Pass(model.graph).run(vocabulary_size)


def _weights(value: Value | None) -> Any:
    return value.const_value.numpy() if value and value.const_value is not None else None


def _is_product(node: Node) -> bool:
    return node.op_type == "Gemm" and _weights(node.inputs[1]) is not None


def _only_for(node: Node, test: Callable[[Node], bool]) -> bool:
    return bool(node.successors()) and all(map(test, node.successors()))


def _ranks(node: Node) -> bool:
    return node.op_type in _SELECTIONS or (node.op_type == "Reshape" and _only_for(node, _ranks))


class _Pass:
    """A row's scale is positive, so it commutes with ReLU, with maxima and with products on the right. Where it can,
    the pass leaves a wide tensor unscaled, and the scale owed until there are fewer numbers to multiply."""

    def __init__(self, graph: ir.Graph) -> None:
        self._graph = graph
        self._rows: dict[Value, _Rows] = {}
        self._owed: dict[Value | None, Value] = {}

    def run(self, vocabulary_size: int) -> None:
        for node in list(self._graph):
            self._place = node
            table = _weights(node.inputs[0]) if node.op_type == "Gather" else None
            if _is_product(node):
                found = self._product(node, *filter(None, node.inputs))
            elif table is not None and table.ndim == 2 and len(table) == vocabulary_size and table.shape[1] > 1:
                found = self._lookup(node, table)
            elif not (owed := self._owed.get(node.inputs[0]) if node.inputs else None):
                continue
            elif node.op_type in (*_SELECTIONS, "MatMul"):
                found = self._add(node.op_type, *node.inputs, domain=node.domain, **node.attributes)
                found = self._add("Cast", found, to=_FLOAT) if node.op_type in _SELECTIONS else found
                found = self._add("Mul", found, owed)
            else:
                self._owed[node.outputs[0]] = owed
                continue
            node.outputs[0].replace_all_uses_with(found)
            self._graph.remove(node, safe=True)

    def _product(self, node: Node, x: Value, weight: Value, bias: Value | None = None) -> Value:
        if x not in self._rows:
            rectifier = producer if (producer := x.producer()) and producer.op_type == "Relu" else None
            self._rows[x] = self._rectified_rows(rectifier.inputs[0]) if rectifier else self._signed_rows(x)
        rows, matrix = self._rows[x], _weights(weight) if node.attributes.get_int("transB") else _weights(weight).T
        if not bias and _only_for(node, _ranks):  # it stays in integers, and only the few winners are converted
            values, scale = round_whole(matrix)
            product = self._add("MatMulInteger", rows.values, values.T, rows.zero_point)
            self._owed[product] = self._add("Mul", rows.scales, scale * rows.unit)
            return product
        values, scales = round_rows(matrix)
        owes = not bias and _only_for(node, lambda user: user.op_type == "Relu" and _only_for(user, _is_product))
        inputs = rows.values, values.T, float32(1) if owes else rows.scales, scales * rows.unit, rows.zero_point
        product = self._add("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        if owes:
            self._owed[product] = rows.scales
        # The operator's own bias is added before the rows' scales are applied, so ours comes after it.
        return self._add("Add", product, bias) if bias else product

    def _signed_rows(self, x: Value) -> _Rows:
        """A row of zeros divides into NaNs, which become some integers, which its scale of zero then cancels."""
        peaks, unit = self._add("ReduceMax", self._add("Abs", x), _LAST_AXIS), float32(1 / 127)
        return _Rows(self._add("QuantizeLinear", self._add("Div", x, peaks), unit, uint8(128)), uint8(128), peaks, unit)

    def _rectified_rows(self, x: Value | None) -> _Rows:
        """Unsigned saturation is ReLU already, and leaves all 255 steps for the positive values."""
        peaks = self._add("Max", self._add("ReduceMax", x, _LAST_AXIS, keepdims=0), float32(1e-12))
        steps = self._add("Mul", peaks, float32(1 / 255))
        scales = self._add("Unsqueeze", steps, _LAST_AXIS)
        scales = self._add("Mul", scales, self._owed[x]) if x in self._owed else scales
        return _Rows(self._add("QuantizeLinear", x, steps, axis=0), uint8(0), scales, float32(1))

    def _lookup(self, node: Node, table: Any) -> Value:
        values, scales = round_rows(table, TABLE_LIMIT)
        rows = self._add("Cast", self._add("Gather", values, node.inputs[1]), to=_FLOAT)
        scale = self._add("Gather", scales[:, None], node.inputs[1])
        if not _only_for(node, lambda user: user.op_type == "MatMul" and user.inputs[0] is node.outputs[0]):
            return self._add("Mul", rows, scale)
        self._owed[rows] = scale
        return rows

    def _add(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> Value:
        """A node before the one being rewritten. An input that is no `Value` is a constant."""
        given = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        self._graph.insert_before(self._place, node := ir.node(kind, given, attributes, domain=domain))
        return node.outputs[0]

    def _constant(self, array: Any) -> Value:
        name = f"int8/{len(self._graph.initializers)}"
        self._graph.register_initializer(value := ir.val(name, const_value=ir.Tensor(np.asarray(array), name=name)))
        return value
