"""The activation engine.

This folder is copied whole into users' environments, so it imports only itself and the standard library of
Python 3.9. What is under `startup/`, and `run.py`, also runs on 3.6.
"""
