"""Reads and edits the files of a project: pyproject.toml, pixi.toml, uv.lock and pixi.lock."""
