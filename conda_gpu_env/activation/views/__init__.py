"""The view: a folder of links, shaped like a CUDA toolkit, to one coherent set of an environment's files."""
