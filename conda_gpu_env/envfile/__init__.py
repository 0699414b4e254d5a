"""Environment files and requirements files: reading them as people save them, and changing only what must change."""
