"""Turns results into text for a terminal, and into JSON."""
