"""Whether skipping ReLU's zeros pays. Training makes most of them zero, but how many differs from model to model."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.conventions import WEIGHTS_FILE
from tolka.service.engine.runtime import onnxruntime, session_options

# The share of codes that are not zero, at which the sparse product is as fast as a dense one.
_BREAK_EVEN, _BREAK_EVEN_ON_PLAIN_AVX2 = 0.055, 0.11
_SENTENCES, _TOKENS = 4, 24


def is_sparse(bundle: Bundle, vocabulary_size: int, plain_avx2: bool) -> bool:
    """Measured on random tokens, in the graph that runs both stacks."""
    model = onnx.load(bundle.graph("inspect"), load_external_data=False)
    rectified = [
        node.output[0] for node in model.graph.node if node.op_type == "QuantizeLinear" and len(node.input) == 2
    ]
    if not rectified:
        return False
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.UINT8, None) for name in rectified)
    options = session_options()
    weights = np.memmap(bundle.folder / WEIGHTS_FILE, mode="r")  # by its path, onnxruntime would refuse a link
    options.add_external_initializers_from_files_in_memory([WEIGHTS_FILE], [weights], [len(weights)])
    options.add_session_config_entry("session.disable_prepacking", "1")
    session = onnxruntime().InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    length = min(_TOKENS, bundle.manifest.shape.max_source_tokens, bundle.manifest.shape.max_target_tokens)
    samples = np.random.default_rng(0).integers(vocabulary_size, size=(_SENTENCES, 2, length), dtype=np.int32)
    runs = [session.run(rectified, {"source_ids": source, "target_ids": target}) for source, target in samples]
    shares = [np.count_nonzero(codes) / codes.size for run in runs for codes in run]
    return bool(np.mean(shares) < (_BREAK_EVEN_ON_PLAIN_AVX2 if plain_avx2 else _BREAK_EVEN))
