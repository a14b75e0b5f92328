"""Waiting, workers, batches and search. It knows no tensors, and imports neither `cpu` nor `cuda`."""
