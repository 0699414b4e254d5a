"""The code behind the hooks that plugin.py registers. It runs inside conda's process."""
