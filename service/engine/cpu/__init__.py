"""The CPU back end. Int8 bundles run as fused graphs of our own kernels, and all others as they were exported.

`fusing/` and `kernels/` run in a child process, whose results `shelf` keeps. So a server never holds onnx or Numba.
"""
