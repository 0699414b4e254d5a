"""conda, mamba, micromamba, pip and uv, each run as a child process with the user's own configuration.

uv_resolver.py and conda_resolver.py only ask what would be installed. The other modules can also install it.
"""
