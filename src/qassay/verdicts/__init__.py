"""Checks, the statistics that judge them, and their results."""
