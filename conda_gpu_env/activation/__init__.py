"""The activation engine.

This folder is copied whole into users' environments, so it imports only itself and the standard library of
Python 3.9. What is under `startup/`, `record.py` and `run.py` also run on 3.6.
"""
