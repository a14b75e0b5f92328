"""A model of Opus-MT's shape on a GPU, in float16, beside CTranslate2 or else transformers. It needs no network.

The weights are random, so all get token ids, in process, and write a fixed number of tokens. Tolka is timed with
cuDNN's attention off and on. Each contender has a process of its own.

python -m benchmarks.gpu
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measures import alternate, print_header, print_row, timed
from benchmarks.opus_shape import TARGET_TOKENS, random_sources, save_random_checkpoint
from tests.reference import engine_search
from tolka.export.exporter import export_bundle
from tolka.service.engine.devices import choose_device
from tolka.service.engine.scheduling.search import Query

PEER_BATCHES = (256, 1024)
WORK = {"bulk, greedy": (4096, 1, True), "bulk, beam 4": (1024, 4, True), "one sentence at a time": (16, 1, False)}
"""Sentences, the beam's size, and whether they are given all at once."""

_loaded = {}


def load_tolka(bundle, device, cudnn):
    os.environ["ORT_ENABLE_CUDNN_FLASH_ATTENTION"] = cudnn
    _loaded["engine"] = engine = engine_search(bundle, device)
    search = engine.__enter__()

    def translate(sources, beam_size, _):
        return [found[0].tokens for found in search([Query(each, TARGET_TOKENS, beam_size) for each in sources])]

    _loaded["translate"] = translate


def load_ctranslate2(checkpoint, device, pieces):
    import ctranslate2

    folder = ctranslate2.converters.TransformersConverter(str(checkpoint)).convert(f"{checkpoint}-converted")
    translator = ctranslate2.Translator(folder, device, compute_type="float16" if device == "cuda" else "float32")

    def translate(sources, beam_size, batch):
        tokens = [[pieces[token] for token in source] for source in sources]
        lengths = {"min_decoding_length": TARGET_TOKENS, "max_decoding_length": TARGET_TOKENS}
        found = translator.translate_batch(tokens, max_batch_size=batch, beam_size=beam_size, **lengths)
        return [each.hypotheses[0] for each in found]

    _loaded["translate"] = translate


def load_transformers(checkpoint, device):
    import torch
    from transformers import MarianMTModel

    model = MarianMTModel.from_pretrained(checkpoint, dtype=torch.float16).to(device)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it would plan anew for each length of the cache
    pad = model.config.pad_token_id

    def translate(sources, beam_size, batch):
        sources, found = sorted(sources, key=len), []
        for start in range(0, len(sources), batch):
            rows = [torch.tensor(each) for each in sources[start : start + batch]]
            ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=pad).to(device)
            written = model.generate(ids, attention_mask=ids != pad, num_beams=beam_size, max_new_tokens=TARGET_TOKENS)
            found += written[:, 1:].tolist()
        return found

    _loaded["translate"] = translate


def seconds_for(count, beam_size, at_once, batch):
    sources = random_sources(count)
    calls = [sources] if at_once else [[each] for each in sources]
    seconds, found = timed(lambda: [each for call in calls for each in _loaded["translate"](call, beam_size, batch)])
    assert [len(each) for each in found] == [TARGET_TOKENS] * count
    return seconds


def start(processes, load, *arguments):
    process = processes.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))

    def run(*work):
        return process.submit(seconds_for, *work).result()

    process.submit(load, *arguments).result()
    run(1, 1, True, 1)
    return run


def start_peer(processes, checkpoint, device, pieces):
    try:
        return "CTranslate2", start(processes, load_ctranslate2, checkpoint, device, pieces)
    except (ImportError, RuntimeError, ValueError) as error:  # its wheel needs CUDA 12's libraries
        print(f"CTranslate2 does not run here: {error}", file=sys.stderr)
        return "transformers", start(processes, load_transformers, checkpoint, device)


def compare(ours, peer, work, rounds):
    """Yield the cells of a row. A first, untimed run lets each contender meet every shape."""
    count, _, at_once = work
    for run in ours.values():
        run(*work, None)
    batch = min(PEER_BATCHES, key=lambda batch: min(peer(*work, batch) for _ in range(2))) if at_once else 1
    seconds = alternate({who: partial(run, *work, batch) for who, run in {**ours, "peer": peer}.items()}, rounds)
    for who, runs in seconds.items():
        ratios = sorted(theirs / each for each, theirs in zip(runs, seconds["peer"], strict=True))
        speed = f"{count / median(runs):,.0f}/s" if at_once else f"{1000 * median(runs) / count:.1f} ms"
        versus = f"{median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        yield f"{speed}, batch {batch}" if who == "peer" else f"{speed}, {versus}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu only tries this program out")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sentences", type=int, help="at most so many for each row")
    arguments = parser.parse_args()
    device, reason = choose_device(arguments.device)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as processes:
        checkpoint, bundle = Path(scratch, "opus-mt-en-de"), Path(scratch, "bundle")
        pieces = save_random_checkpoint(checkpoint)
        export_bundle(str(checkpoint), bundle, "cuda", report=partial(print, file=sys.stderr))
        settings = {"Tolka, cuDNN off": "0", "Tolka, cuDNN on": "1"}
        ours = {name: start(processes, load_tolka, bundle, device, cudnn) for name, cudnn in settings.items()}
        peer_name, peer = start_peer(processes, checkpoint, device, pieces)
        print(f"{reason}.\n")
        print_header("work", *ours, peer_name)
        for name, (count, *rest) in WORK.items():
            count = min(count, arguments.sentences or count)
            print_row(f"{name} ({count} sentences)", *compare(ours, peer, (count, *rest), arguments.rounds))


if __name__ == "__main__":
    main()
