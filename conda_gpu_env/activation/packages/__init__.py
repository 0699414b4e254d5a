"""An environment's conda packages and Python distributions, and which of them want NVIDIA's libraries."""
