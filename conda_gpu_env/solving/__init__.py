"""Has the real solvers say what a file or some specs would install, and holds the result to the rules.

solver.py runs conda's part of a solve, and wheels.py the part for pip. judging.py turns a solution into findings.
mending.py finds and proves the edits of `fix -f --solve`, with moving.py, and choosing.py serves `pins --solve`.
"""
