"""The fused operators: Python that Numba compiles, and that onnxruntime then runs with no interpreter lock.

Only `lanes`, `interface` and `build` know of pointers and LLVM. The rest is arithmetic on arrays. A server never
imports this package: it loads the machine code that `build` made in another process.

Every product is a sum of integers. `codes` are its inputs, one byte each, and `steps` say what one unit of a row's
codes is worth. Its `sums` stay integers until the next operator applies `affine`, each column's scale and bias.
"""
