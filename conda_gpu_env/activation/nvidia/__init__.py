"""NVIDIA's components: their catalogue, their copies in an environment and on the system, and the driver."""
