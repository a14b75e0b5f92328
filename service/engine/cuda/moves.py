"""Moves positions within a pool, in all its caches at once: as a graph by itself, or as the start of a step."""

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tolka.service.manifest import Shape

_OPSET, _IR_VERSION = 24, 11
_WORD_BYTES = 8  # the widest type that `ScatterND` copies
_PIECE_BYTES = 32  # for one GPU thread, which copies a word at a time: one sector of its memory


class Moves:
    """A pool's memory is (positions of every cache, bytes). These graphs see it as (pieces, words)."""

    def __init__(self, shape: Shape, positions_per_cache: int) -> None:
        position_bytes = shape.heads * shape.head_dim * np.dtype(shape.cache_type).itemsize
        piece_bytes, caches = math.gcd(position_bytes, _PIECE_BYTES), 2 * shape.decoder_layers
        self.word = np.dtype(f"i{math.gcd(piece_bytes, _WORD_BYTES)}")
        self.pieces_per_position = pieces = position_bytes // piece_bytes
        self.dimensions = caches * positions_per_cache * pieces, piece_bytes // self.word.itemsize
        starts = np.arange(caches, dtype=np.int64) * positions_per_cache * pieces
        self._offsets = np.add.outer(starts, np.arange(pieces)).ravel()

    def graph(self) -> bytes:
        empty = helper.make_graph([], "moves", [], [])
        model = helper.make_model(empty, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
        return self._begin_with_moves(model, [])

    def before_step(self, step: Path) -> bytes:
        """The step sees the same memory under other names, so its tokens are made to wait for the moves."""
        model = onnx.load(step, load_external_data=False)
        for node in model.graph.node:
            node.input[:] = ["tokens_after_moves" if name == "tokens" else name for name in node.input]
        waiting = [
            helper.make_node("Gather", ["new_pool", "moves_zero"], ["moves_piece"]),
            helper.make_node("Gather", ["moves_piece", "moves_zero"], ["moves_word"]),
            helper.make_node("Cast", ["moves_word"], ["moves_number"], to=onnx.TensorProto.INT64),
            helper.make_node("Mul", ["moves_number", "moves_zero"], ["moves_nothing"]),
            helper.make_node("Add", ["tokens", "moves_nothing"], ["tokens_after_moves"]),
        ]
        model.graph.initializer.append(numpy_helper.from_array(np.zeros((), np.int64), "moves_zero"))
        return self._begin_with_moves(model, waiting)

    def _begin_with_moves(self, model: onnx.ModelProto, then: list[onnx.NodeProto]) -> bytes:
        """`origins` and `destinations` give each position's first piece in the first cache."""
        graph, word, index = model.graph, helper.np_dtype_to_tensor_dtype(self.word), onnx.TensorProto.INT64
        graph.input.append(helper.make_tensor_value_info("origins", index, ["moved", 1]))
        graph.input.append(helper.make_tensor_value_info("destinations", index, ["moved", 1, 1]))
        graph.input.append(helper.make_tensor_value_info("pool", word, self.dimensions))
        graph.output.append(helper.make_tensor_value_info("new_pool", word, self.dimensions))
        graph.initializer.append(numpy_helper.from_array(self._offsets, "moves_offsets"))
        graph.initializer.append(numpy_helper.from_array(self._offsets[:, None], "moves_column"))
        nodes = [
            helper.make_node("Add", ["origins", "moves_offsets"], ["moves_read"]),
            helper.make_node("Add", ["destinations", "moves_column"], ["moves_written"]),
            helper.make_node("Gather", ["pool", "moves_read"], ["moves_pieces"]),
            helper.make_node("ScatterND", ["pool", "moves_written", "moves_pieces"], ["new_pool"]),
        ]
        for place, node in enumerate([*nodes, *then]):
            graph.node.insert(place, node)
        return bytes(model.SerializeToString())
