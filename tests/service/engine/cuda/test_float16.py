"""float16 translates as float32 does, and nothing overflows it."""

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, numpy_helper
from sacrebleu import corpus_bleu

from tests.prose import SENTENCES
from tests.service.engine.cuda.graphs import typed_graph
from tests.toy import PAIRS, sentence_pairs, toy_checkpoint
from tolka import Translator
from tolka.export.exporter import export_bundle
from tolka.model.checkpoint import load_checkpoint, save_checkpoint
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cuda.memory import moves_for
from tolka.service.engine.cuda.pool import CudaPool, CudaSessions
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.runtime import onnxruntime, session_options
from tolka.service.errors import SetupError
from tolka.service.tokenizer import Tokenizer

LARGEST = float(np.finfo(np.float16).max)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.slow])])
def test_t5_translates_as_the_cpu_does_in_float32(t5_half, t5_float32_bundle, device):
    def translations(folder, device):
        with Translator(folder, device=device, threads=1) as translator:
            return [each.text for each in translator.translate(SENTENCES, "de", source="en")]

    assert corpus_bleu(translations(t5_half.folder, device), [translations(t5_float32_bundle, "cpu")]).score >= 95


@pytest.mark.parametrize(
    ("family", "device"),
    [
        *(pytest.param(family, "cpu", marks=() if family == "marian" else pytest.mark.slow) for family in PAIRS),
        *(pytest.param(family, "cuda", marks=pytest.mark.gpu) for family in PAIRS),
    ],
)
def test_every_family_translates_and_aligns(family, toy_for, device):
    with Translator(toy_for(family, "float16")[1].folder, device=device) as translator:
        for source, target in PAIRS[family]:
            texts, expected = zip(*sentence_pairs(source, target, 20), strict=True)
            for beam_size in (1, 4):
                found = translator.translate(texts, target, source=source, beam_size=beam_size)
                assert sum(each.text == wanted for each, wanted in zip(found, expected, strict=True)) >= 18
            assert translator.explain(texts[0], target, source=source).alignment


@pytest.mark.parametrize("family", ["marian", pytest.param("nllb", marks=pytest.mark.slow)])
def test_the_output_layer_suits_tensor_cores_and_offers_only_real_tokens(family, toy_for):
    checkpoint, bundle = toy_for(family, "float16")
    size = load_checkpoint(str(checkpoint)).model.config.vocabulary_size
    graph = typed_graph(bundle, "step")[0].graph
    shapes = {each.name: list(each.dims) for each in graph.initializer}
    last = [node for node in graph.node if node.op_type == "Gemm"][-1]
    assert size % 8 and shapes[last.input[1]][0] == size + -size % 8
    pool = CudaPool(bundle.manifest.shape, CudaSessions.open(bundle, Provider("cpu"), 8))
    pool.write_sources(0, [[token, 5] for token in range(8)])
    assert pool.step(*np.array([range(8), [0] * 8, [2] * 8], np.int32))[0].max() < size


class Watched:
    """A graph that reports the peak of each of its float16 tensors, computed in float32.

    The CPU provider runs most float16 nodes in float32 and drops the casts between them, so there an overflow would
    leave no infinity behind. A magnitude shows it either way.
    """

    def __init__(self, bundle, name, moves):
        model, types = typed_graph(bundle, name, moves)
        graph, self.peak = model.graph, 0.0
        onnx.load_external_data_for_model(model, str(bundle.folder))
        for weight in graph.initializer:
            if weight.data_type == TensorProto.FLOAT16:
                values = numpy_helper.to_array(weight).astype(np.float32)
                assert np.isfinite(values).all(), weight.name
                weight.CopyFrom(numpy_helper.from_array(values, weight.name))
        del graph.value_info[:]
        for value in (*graph.input, *graph.output):
            if types[value.name] == "float16":
                value.type.tensor_type.elem_type = TensorProto.FLOAT
        for attribute in (each for node in graph.node for each in node.attribute):
            if (attribute.name, attribute.i) == ("to", TensorProto.FLOAT16):
                attribute.i = TensorProto.FLOAT
        computed = (name for node in graph.node if "Scatter" not in node.op_type for name in node.output)
        self._watched = [name for name in computed if types[name] == "float16"]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._watched)
        self._session = onnxruntime().InferenceSession(
            model.SerializeToString(), session_options(), ["CPUExecutionProvider"]
        )

    def io_binding(self):
        return self._session.io_binding()

    def run_with_iobinding(self, binding, options=None):
        for name in self._watched:
            binding.bind_output(name)
        self._session.run_with_iobinding(binding, options)
        tensors = binding.get_outputs()[-len(self._watched) :]
        self.peak = np.max([self.peak, *(np.abs(each.numpy()).max() for each in tensors)])


def peaks(bundle, sentences):
    """The largest float16 magnitude in the encoder and in the decoder, as the sentences are translated."""
    manifest, tokenizer = bundle.manifest, Tokenizer.load(bundle.folder)
    shape = manifest.shape.model_copy(update={"cache_type": "float32"})
    moves = moves_for(shape, len(sentences))
    encode, step = Watched(bundle, "encode", moves), Watched(bundle, "step", moves)
    move = Provider("cpu").session(moves.graph(), None, device_only=True)
    pool = CudaPool(shape, CudaSessions(Provider("cpu"), len(sentences), encode, step, move))
    prefix = manifest.languages.targets[0].source_prefix
    sources = [[*prefix, *tokenizer.encode(each), manifest.tokens.end] for each in sentences]
    pool.write_sources(0, sources)
    lengths = np.array([len(each) for each in sources], np.int32)
    tokens = np.full_like(lengths, manifest.tokens.start)
    for position in range(lengths.max()):
        tokens = pool.step(tokens, np.full_like(lengths, position), lengths)[0][:, 0].astype(np.int32)
    return encode.peak, step.peak


def test_nothing_overflows_in_t5_small(t5_half):
    assert all(0 < peak < LARGEST / 2 for peak in peaks(t5_half, SENTENCES[3:7]))


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_nothing_overflows_in_t5_base(tmp_path):
    export_bundle("google-t5/t5-base", tmp_path / "bundle", "cuda", "float16")
    assert all(0 < peak < LARGEST / 2 for peak in peaks(Bundle.open(tmp_path / "bundle"), SENTENCES))


@torch.no_grad()
def test_a_model_that_overflows_is_refused(tmp_path):
    toy = load_checkpoint(str(toy_checkpoint("marian", tmp_path / "toy")))
    feed_forward = toy.model.encoder.layers[0].feed_forward.sublayer
    for product in (feed_forward.expand, feed_forward.contract):  # each weight still fits, and a norm hides the result
        product.weight.mul_(1000)
    save_checkpoint(tmp_path / "loud", toy.model, toy.tokenizer, toy.languages, toy.tokens)
    with pytest.raises(SetupError, match=r"more than float16 holds.*--precision float32"):
        export_bundle(str(tmp_path / "loud"), tmp_path / "bundle", "cuda", "float16")
    assert not (tmp_path / "bundle").exists()
