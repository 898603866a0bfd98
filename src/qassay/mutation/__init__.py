"""Mutation analysis: making the mutants of a circuit, and judging them."""
