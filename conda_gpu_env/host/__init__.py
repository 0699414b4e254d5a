"""The driver and the GPUs: measured, declared by flags, or read from a file."""
