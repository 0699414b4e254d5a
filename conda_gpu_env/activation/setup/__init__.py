"""The hooks' own files in an environment: where they go, and how those of an older release are replaced."""
