"""Assertions and mutation analysis for quantum programs on noisy devices."""
