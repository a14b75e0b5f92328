"""T5, and its gated successors (v1.1, Flan-T5, mT5). A prompt before the sentence chooses the target."""

import re

from tolka.model import tokenizer_files
from tolka.model.config import Config
from tolka.model.cues import prompted
from tolka.model.families.family import Family, activation
from tolka.model.files import CONFIG_FILE, Files, Json
from tolka.service.languages import normalise_tag
from tolka.service.manifest import LanguageCue, Languages
from tolka.service.tokenizer import Tokenizer

WEIGHT_NAMES = {
    r"^(shared|(en|de)coder\.embed_tokens)": "embedding",
    r"^lm_head": "output",
    r"block\.0\.layer\.0\.SelfAttention\.relative_attention_bias": "relative_bias.table",
    r"final_layer_norm": "final_norm",
    r"\.block\.": ".layers.",
    r"layer\.0\.": "self_attention.",
    r"^(decoder.*)layer\.1\.": r"\1cross_attention.",
    r"layer\.[12]\.": "feed_forward.",
    r"SelfAttention|EncDecAttention|DenseReluDense": "sublayer",
    r"layer_norm": "norm",
    r"\.q\.": ".query.",
    r"\.k\.": ".key.",
    r"\.v\.": ".value.",
    r"\.o\.": ".output.",
    r"\.wi_0\.": ".gate.",
    r"\.wi(_1)?\.": ".expand.",
    r"\.wo\.": ".contract.",
}

_FLAN_TASKS = {  # Flan-T5 learned T5's tasks, but the configs of its larger sizes do not list them
    f"translation_en_to_{tag}": {"prefix": f"translate English to {name}: "}
    for tag, name in (("de", "German"), ("fr", "French"), ("ro", "Romanian"))
}


def config(fields: Json, files: Files) -> Config:
    is_mt5 = fields["model_type"] == "mt5"
    feed_forward = fields.get("feed_forward_proj", "gated-gelu" if is_mt5 else "relu")
    # Before transformers 5, a tied output layer was the only sign of a scaled one.
    scales_output = not is_mt5 and fields.get("scale_decoder_outputs", fields.get("tie_word_embeddings", True))
    return Config(
        vocabulary_size=fields["vocab_size"],
        width=fields["d_model"],
        heads=fields["num_heads"],
        head_dim=fields["d_kv"],
        inner_width=fields["d_ff"],
        encoder_layers=fields["num_layers"],
        decoder_layers=fields.get("num_decoder_layers") or fields["num_layers"],
        norm="rms",
        norm_epsilon=fields.get("layer_norm_epsilon", 1e-6),
        positions="relative",
        max_positions=fields.get("n_positions", 512),
        relative_buckets=fields.get("relative_attention_num_buckets", 32),
        relative_max_distance=fields.get("relative_attention_max_distance", 128),
        activation=activation(feed_forward.replace("gated-gelu", "gelu_new").removeprefix("gated-"), files),
        gated=feed_forward.startswith("gated-"),
        bias=False,
        dropout=fields.get("dropout_rate", 0.1),
        scale_attention=False,
        output_scale=fields["d_model"] ** -0.5 if scales_output else 1.0,
    )


def tokenizer(files: Files, size: int) -> Tokenizer:
    if files.find("spiece.model"):
        model = tokenizer_files.read_sentencepiece(files, "spiece.model")
    else:
        model = tokenizer_files.convert_tokenizer_json(files)
    ids = tokenizer_files.numbering(model)
    sentinels = {piece: token for piece, token in ids.items() if "<extra_id_" in piece}
    return tokenizer_files.assemble(files, size, ids, sentinels, model)


def languages(files: Files, tokenizer: Tokenizer) -> Languages:
    tasks = files.json(CONFIG_FILE).get("task_specific_params") or (_FLAN_TASKS if "flan-t5" in files.name else {})
    targets: dict[str, list[LanguageCue]] = {}
    for task, settings in tasks.items():
        if pair := re.fullmatch(r"translation_([a-z]{2,3})_to_([a-z]{2,3})", task):
            source, target = map(normalise_tag, pair.groups())
            targets.setdefault(source, []).append(prompted(target, settings.get("prefix") or "", tokenizer))
    # A prompt names its source too, so only one source's prompts can be told apart by target.
    for source, cues in targets.items():
        return Languages(sources=(LanguageCue(tag=source),), targets=tuple(cues))
    return Languages(sources=(), targets=())


T5 = Family("t5", config, WEIGHT_NAMES, tokenizer, languages, start_token="pad_token_id")
