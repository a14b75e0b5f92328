"""Whether float32 Tolka writes what transformers writes, and whether int8 Tolka's answers depend on batch mates.

python -m benchmarks.equivalence SOURCE
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.measures import MEASURED_MODEL, read_lines, spread
from tests.reference import by_transformers, engine_search
from tests.servers import running_server
from tolka import Client
from tolka.local.bundle_cache import cached_bundle
from tolka.service.engine.scheduling.search import Query

LINES_BY_BEAM_SIZE = {1: 200, 4: 100}


def against_transformers(bundle, lines):
    model, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(MEASURED_MODEL),
        AutoTokenizer.from_pretrained(MEASURED_MODEL),
    )
    with engine_search(bundle) as search:
        for beam_size, count in LINES_BY_BEAM_SIZE.items():
            sources = tokenizer([f"translate English to German: {line}" for line in spread(lines, count)]).input_ids
            queries = [Query(tuple(source), 256, beam_size) for source in sources]
            same = sum(
                [each.tokens for each in found] == by_transformers(model, query)[0]
                for query, found in zip(queries, search(queries), strict=True)
            )
            print(
                f"float32, beam {beam_size}: {same} of {len(queries)} equal transformers', token for token", flush=True
            )


def against_itself(bundle, lines):
    with running_server("--model", bundle, "--cache-size=0") as server, Client(server.grpc_address) as client:
        for beam_size, count in LINES_BY_BEAM_SIZE.items():
            chosen, translate = (
                spread(lines, count),
                partial(client.translate, to="de", source="en", beam_size=beam_size),
            )
            with ThreadPoolExecutor(32) as callers:
                ways = list(map(translate, chosen)), translate(chosen), list(callers.map(translate, chosen))
            same = sum(alone == together == concurrent for alone, together, concurrent in zip(*ways, strict=True))
            print(f"int8, beam {beam_size}: {same} of {len(chosen)} the same alone, in bulk and concurrent", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    lines = read_lines(parser.parse_args().source)
    for precision, check in (("float32", against_transformers), ("int8", against_itself)):
        check(cached_bundle(MEASURED_MODEL, "cpu", precision, partial(print, file=sys.stderr)), lines)


if __name__ == "__main__":
    main()
