"""Which variables activation sets, which libraries it loads by path, and how both are recorded and undone."""
