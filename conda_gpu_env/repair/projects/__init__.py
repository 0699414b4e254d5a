"""Cures for an environment that a tool makes from a project's manifest, and would otherwise put back at its next sync.

The tool changes the manifest and solves in a shadow of the project, which gives the plan. Applying the plan writes the
shadow's manifest and lock file into the project, and has the tool install from them without solving again.
"""
