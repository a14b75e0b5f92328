"""Checkpoint to bundle: ONNX graphs, quantisation and verification."""
