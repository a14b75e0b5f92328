"""A model of Opus-MT's shape with random weights, to show that the gains are not particular to T5.

Random weights write nonsense and never stop, so both sides get token ids, in process, and write a fixed number of
tokens. The output preview cannot be judged: their states are so alike that any rank would pass. So the model is timed
without it, and with it at the rank that t5-small needs.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from transformers import GenerationConfig, MarianConfig, MarianMTModel, MarianTokenizer

from benchmarks.measures import alternate, timed
from benchmarks.peer import Setting
from tests.reference import engine_search
from tests.toy import train_sentencepiece
from tolka.export.calibration import preview
from tolka.export.exporter import export_bundle
from tolka.service.engine.cpus import usable_cpus
from tolka.service.engine.scheduling.search import Query

VOCABULARY, SENTENCES, TARGET_TOKENS = 58_101, 384, 28
PREVIEWS = {"no preview": ("_MIN_VOCABULARY", VOCABULARY + 1), "preview of rank 256": ("_RANK_STEP", 256)}


def save_random_checkpoint(folder):
    """Return the vocabulary's pieces, by id."""
    import sentencepiece

    folder.mkdir()
    cutter = train_sentencepiece(["en", "de"])
    for name in ("source.spm", "target.spm"):
        (folder / name).write_bytes(cutter)
    processor = sentencepiece.SentencePieceProcessor(model_proto=cutter)
    pieces = ["</s>", "<unk>", *map(processor.id_to_piece, range(3, len(processor)))]
    pieces += [*(f"▁w{number}" for number in range(len(pieces), VOCABULARY - 1)), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    MarianTokenizer(*files, source_lang="en", target_lang="de").save_pretrained(folder)
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    ids = {"pad_token_id": VOCABULARY - 1, "decoder_start_token_id": VOCABULARY - 1, "eos_token_id": 0}
    torch.manual_seed(0)
    config = MarianConfig(
        vocab_size=VOCABULARY, d_model=512, activation_function="swish", scale_embedding=True, **sizes, **ids
    )
    model = MarianMTModel(config)
    model.final_logits_bias[0, 0] = -10  # so that no sentence ends early
    model.generation_config = GenerationConfig(**ids)
    model.save_pretrained(folder)
    return pieces


def random_sources(count):
    random = np.random.default_rng(0)
    return [(*random.integers(2, VOCABULARY - 1, length).tolist(), 0) for length in random.integers(8, 48, count)]


def contests(rounds):
    """Yield a name, both sides' runs, and CTranslate2's setting."""
    import ctranslate2

    sources = random_sources(SENTENCES)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint, converted = Path(scratch, "opus-mt-en-de"), Path(scratch, "peer")
        pieces = save_random_checkpoint(checkpoint)
        ctranslate2.converters.TransformersConverter(str(checkpoint)).convert(str(converted))
        peer = ctranslate2.Translator(str(converted), compute_type="int8", inter_threads=usable_cpus(), intra_threads=1)

        def theirs(batch):
            tokens = [[pieces[token] for token in source] for source in sources]
            lengths = {"min_decoding_length": TARGET_TOKENS, "max_decoding_length": TARGET_TOKENS}
            return [
                each.hypotheses[0]
                for each in peer.translate_batch(tokens, max_batch_size=batch, beam_size=1, **lengths)
            ]

        def ours(search):
            return [found[0].tokens for found in search([Query(source, TARGET_TOKENS) for source in sources])]

        batch = min((16, 32, 64, 128), key=lambda batch: timed(partial(theirs, batch))[0])
        for name, setting in PREVIEWS.items():
            with patch.object(preview, *setting):
                export_bundle(str(checkpoint), Path(scratch, name), report=partial(print, file=sys.stderr))
            with engine_search(Path(scratch, name)) as search:
                contenders = {"ours": partial(ours, search), "theirs": partial(theirs, batch)}
                runs = alternate({who: partial(timed, run) for who, run in contenders.items()}, rounds)
            assert {len(tokens) for results in runs.values() for tokens in results[0][1]} == {TARGET_TOKENS}
            yield name, runs, Setting(usable_cpus(), 1, batch)
