"""Findings to a plan, and a plan applied with a journal that can take it back."""
