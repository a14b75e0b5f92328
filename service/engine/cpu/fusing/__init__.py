"""The fusing pass: a bundle's portable int8 graphs -> graphs of our kernels, for one kind of CPU.

`reading` follows the data back from a graph's output and finds the Transformer in it, as `network` describes one.
`writing` lays that out again. Nothing here asks for a model's family.
"""
