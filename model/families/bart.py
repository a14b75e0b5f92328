"""BART, whose names Marian, M2M-100 and NLLB share in transformers. It does not translate: only its weights load."""

from dataclasses import replace
from typing import NoReturn

from tolka.model.config import Config
from tolka.model.families.family import Family, activation
from tolka.model.files import Files, Json

WEIGHT_NAMES = {
    r"^model\.": "",
    r"^(shared|(en|de)coder\.embed_tokens)": "embedding",
    r"^lm_head": "output",
    r"^final_logits_bias": "output.bias",
    r"embed_positions": "positions",
    r"layernorm_embedding": "embedding_norm",
    r"coder\.layer_norm": "coder.final_norm",
    r"self_attn_layer_norm": "self_attention.norm",
    r"encoder_attn_layer_norm": "cross_attention.norm",
    r"final_layer_norm": "feed_forward.norm",
    r"self_attn": "self_attention.sublayer",
    r"encoder_attn": "cross_attention.sublayer",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "output",
    r"fc1": "feed_forward.sublayer.expand",
    r"fc2": "feed_forward.sublayer.contract",
}


def shared_config(fields: Json, files: Files) -> Config:
    """The sizes, which all of BART's relatives state alike."""
    for size in ("attention_heads", "ffn_dim"):
        if fields[f"encoder_{size}"] != fields[f"decoder_{size}"]:
            raise files.unsupported(f"an encoder_{size} unlike its decoder_{size}")
    return Config(
        vocabulary_size=fields["vocab_size"],
        width=fields["d_model"],
        heads=fields["encoder_attention_heads"],
        head_dim=fields["d_model"] // fields["encoder_attention_heads"],
        inner_width=fields["encoder_ffn_dim"],
        encoder_layers=fields["encoder_layers"],
        decoder_layers=fields["decoder_layers"],
        max_positions=fields["max_position_embeddings"],
        activation=activation(fields["activation_function"], files),
        dropout=fields.get("dropout", 0.1),
        embedding_scale=fields["d_model"] ** 0.5 if fields.get("scale_embedding") else 1.0,
    )


def config(fields: Json, files: Files) -> Config:
    sizes = shared_config(fields, files)
    return replace(sizes, norm_first=False, norm_embeddings=True, positions="learned", first_position=2)


def _refuse(files: Files, _: object) -> NoReturn:
    raise files.unsupported("BART's byte-level tokenizer")


BART = Family("bart", config, WEIGHT_NAMES, _refuse, _refuse, start_token="eos_token_id")
