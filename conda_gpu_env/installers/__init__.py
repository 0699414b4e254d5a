"""conda, mamba, micromamba, pip and uv, each run as a child process with the user's own configuration."""
