"""Checkpoint -> bundle. `exporter` drives it.

May import `model`, and of `service` the manifest, the tokenizer and the engine.
"""
