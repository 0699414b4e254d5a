"""The activation engine.

It reads an environment, writes a view of its CUDA, and decides which variables to set. Start reading at engine.py.

This folder is copied whole into users' environments, so it imports only itself and the standard library of Python 3.9.
startup/, variables/record.py and run.py also run on 3.6.
"""
