"""Tracing, and the graphs for the CPU, for CUDA and for inspection. Imports no other folder of `export`."""
