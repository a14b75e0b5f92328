"""The CUDA back end: its pool, its provider and the search for a usable GPU. Imports neither `cpu` nor `scheduling`."""
