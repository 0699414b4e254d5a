"""The checks of an environment on Windows. Those that ask only about packages, or about a search, are Linux's too."""
