import numpy as np
import onnx
import pytest
import torch

from tests.conftest import T5
from tests.prose import SENTENCES
from tests.reference import assert_same_search
from tolka.service.engine.runtime import cpu_session
from tolka.service.engine.scheduling.search import Query
from tolka.service.manifest import read_manifest


def test_float32_greedy_and_beam_search_equal_transformers(t5_float32_bundle):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(T5)
    sources = [tuple(tokenizer(f"translate English to German: {text}").input_ids) for text in SENTENCES]
    queries = [Query(source, 128) for source in sources] + [Query(source, 128, 4) for source in sources[:6]]
    queries += [Query(sources[4], 6), Query(sources[4], 6, 3), Query(sources[1], 40, 8)]
    assert_same_search(AutoModelForSeq2SeqLM.from_pretrained(T5), t5_float32_bundle, queries)


def test_the_inspect_graph_gives_the_attention_of_transformers(t5_float32_bundle):
    from transformers import AutoModelForSeq2SeqLM

    source, target = np.array([37, 629, 19, 1627, 5, 1], np.int32), np.array([0, 644, 4598, 229], np.int32)
    model = AutoModelForSeq2SeqLM.from_pretrained(T5, attn_implementation="eager")
    ids = {"input_ids": torch.tensor(source)[None], "decoder_input_ids": torch.tensor(target)[None]}
    expected = model(**ids, output_attentions=True)
    found = cpu_session(t5_float32_bundle / "inspect.onnx").run(None, {"source_ids": source, "target_ids": target})
    for kind, weights in zip(("encoder", "decoder", "cross"), found, strict=True):
        np.testing.assert_allclose(weights, torch.cat(expected[f"{kind}_attentions"]).detach(), atol=1e-4)


def test_only_int8_approximates_and_it_says_how_well(t5_bundle, t5_float32_bundle):
    assert read_manifest(t5_float32_bundle).approximations == ()
    cache, preview = read_manifest(t5_bundle).approximations
    assert cache.used and cache.agreement > 0.98
    assert preview.used and preview.agreement > 0.995


def test_weights_are_stored_once(t5_bundle, t5_float32_bundle):
    parameters = 60.5e6
    assert (t5_float32_bundle / "weights.bin").stat().st_size < 4 * parameters * 1.05
    assert (t5_bundle / "weights.bin").stat().st_size < parameters * 1.3  # with the preview and position tables


@pytest.mark.parametrize(
    ("graph", "name", "axes"),
    [
        ("encode", "ids", ["batch", "source"]),
        ("step", "tokens", ["batch"]),
        ("step", "source_key_0", ["batch", 8, "source", 64]),
        ("step", "target_value_5", ["batch", 8, "target", 64]),
        ("inspect", "target_ids", ["target"]),
    ],
)
def test_axes_are_dynamic_and_named(t5_bundle, graph, name, axes):
    model = onnx.load(t5_bundle / f"{graph}.onnx", load_external_data=False)
    (value,) = (value for value in model.graph.input if value.name == name)
    assert [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim] == axes


def test_a_bundle_holds_no_path_of_the_exporting_machine(t5_bundle):
    for path in (*t5_bundle.glob("*.onnx"), t5_bundle / "manifest.json"):
        assert b"site-packages" not in path.read_bytes() and b".py" not in path.read_bytes()
