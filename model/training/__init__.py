"""Teaches the Transformer from pairs of token ids: `batches` groups them, `loss` judges it, `loop` improves it."""
