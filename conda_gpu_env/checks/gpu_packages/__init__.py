"""The checks of GPU packages that are no framework. They know no package by name, and ask its binaries.

A false alarm is as bad as a miss here. An error needs evidence that the package's GPU path will fail. Weaker evidence
gives a note, which has no cure.
"""
