"""The Transformer in PyTorch, and the families of checkpoints that load into it.

Of the rest of Tolka, it may import only the modules at the top of `service`.
"""
