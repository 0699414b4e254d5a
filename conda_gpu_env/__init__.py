"""Finds, explains and repairs CUDA faults in conda environments."""

__version__ = "0.1.0"
