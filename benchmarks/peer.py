"""CTranslate2, in a process of its own so that its memory can be told apart. Its times include tokenising."""

import multiprocessing
import queue
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.measures import peak_memory_mb

_loaded = {}


class Setting(NamedTuple):
    workers: int
    threads: int
    batch: int

    def __str__(self):
        return f"{self.workers} x {self.threads} threads, batch {self.batch}"


def convert(model, folder):
    if not (folder / "model.bin").exists():
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(model).convert(str(folder), force=True)
    return folder


@contextmanager
def running_peer(folder, tokenizer_file, prefix, device, setting):
    """Yield `call(function, *arguments)`, which runs one of this module's functions in the peer's process."""
    arguments = (str(folder), str(tokenizer_file), prefix, device, setting)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _load, arguments) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def _load(folder, tokenizer_file, prefix, device, setting):
    # Its converters import these if they are installed. A deployment would not have them, or their memory.
    sys.modules["torch"] = sys.modules["transformers"] = None
    import ctranslate2
    import sentencepiece

    precision = "float16" if device == "cuda" else "int8"
    translator = ctranslate2.Translator(
        folder, device, compute_type=precision, inter_threads=setting.workers, intra_threads=setting.threads
    )
    tokenizer = sentencepiece.SentencePieceProcessor(tokenizer_file)
    _loaded.update(translator=translator, tokenizer=tokenizer, prefix=prefix, setting=setting)
    translate(["This warms it up."] * setting.workers, 1)


def translate(lines, beam_size):
    tokenizer = _loaded["tokenizer"]
    sources = [[*tokenizer.encode(_loaded["prefix"] + line, out_type=str), "</s>"] for line in lines]
    # The same length limit as Tolka's, as far as one limit for a whole call allows.
    limit = min(256, 2 * max(map(len, sources)) + 32)
    found = _loaded["translator"].translate_batch(
        sources, max_batch_size=_loaded["setting"].batch, beam_size=beam_size, max_decoding_length=limit
    )
    return [tokenizer.decode(each.hypotheses[0]) for each in found]


def bulk(lines, beam_size):
    began = time.perf_counter()
    texts = translate(lines, beam_size)
    return time.perf_counter() - began, texts


def one_at_a_time(lines):
    began = time.perf_counter()
    texts = [translate([line], 1)[0] for line in lines]
    return time.perf_counter() - began, texts


def live(lines, arrivals):
    """Latencies behind a dynamic batcher: a free worker takes all that has arrived. No transport is paid for."""
    waiting, latencies, texts = queue.SimpleQueue(), [0.0] * len(lines), [""] * len(lines)
    setting, taking = _loaded["setting"], threading.Lock()

    def work():
        while True:
            with taking:
                batch = [waiting.get()]
                while batch[-1] is not None and len(batch) < setting.batch and not waiting.empty():
                    batch.append(waiting.get())
            if indices := [index for index in batch if index is not None]:
                for index, text in zip(indices, translate([lines[index] for index in indices], 1), strict=True):
                    latencies[index], texts[index] = time.perf_counter() - began - arrivals[index], text
            if batch[-1] is None:
                return

    workers = [threading.Thread(target=work) for _ in range(setting.workers)]
    began = time.perf_counter()
    for worker in workers:
        worker.start()
    for index, arrival in enumerate(arrivals):
        time.sleep(max(0.0, began + arrival - time.perf_counter()))
        waiting.put(index)
    for _ in workers:
        waiting.put(None)
    for worker in workers:
        worker.join()
    return latencies, texts


def peak_mb():
    return peak_memory_mb("self")
