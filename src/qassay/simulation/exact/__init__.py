"""Exact answers about a program, for many inputs at once, by whichever simulation fits."""
