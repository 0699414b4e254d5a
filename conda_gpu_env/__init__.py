"""Finds, explains and repairs CUDA faults in conda environments."""

__version__ = "0.2.0"
