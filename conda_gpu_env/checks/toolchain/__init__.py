"""Judges whether an environment can compile CUDA code, and works out the one change that would let it.

demands.py  what the framework asks of a toolchain, read from its own files with the help of headers.py
subject.py  the toolchain as a build would find it
faults.py   where the two differ
choice.py   which nvcc could meet every demand, or else which two demands collide
supply.py   the cures that install it
run.py      the findings of `check --build`, and what to build for
run_time.py the findings of a plain `check` about packages that compile while they run
"""
