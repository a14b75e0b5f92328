"""The Transformer in PyTorch, and the loading of published checkpoints into it."""
