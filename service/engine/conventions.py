"""What a bundle's graphs and the code that runs them agree on. These are part of the bundle format."""

from tolka.service.messages import MAX_BEAM_SIZE

CANDIDATES = MAX_BEAM_SIZE + 1
"""How many tokens a step offers for each row: enough to fill the widest beam even if one is the end token."""

WEIGHTS_FILE = "weights.bin"
NEVER = -1e9  # a score; finite, so that sums of scores stay numbers
WEIGHT_LIMIT = 64  # AVX2 adds pairs of products in 16 bits, and 2 * 255 * 64 still fits
TABLE_LIMIT = 127  # of embeddings, which are only looked up
RESCORED = 48  # tokens, of those that the output preview likes best


def cache_names(side: str, layers: int) -> list[str]:
    """The step graph's cache inputs for `source` or `target`. Each is also an output, as `new_` + its name."""
    return [f"{side}_{kind}_{layer}" for layer in range(layers) for kind in ("key", "value")]
