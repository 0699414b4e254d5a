"""Choosing versions that work together on a machine.

`demands` reads what was asked for. `shortlist` keeps each framework's candidates that run on the machine and stay
within the `limits`. `choose` takes one from each shortlist. `supply` decides where each gets NVIDIA's libraries, and
`specs` writes the result for conda and for pip.
"""
