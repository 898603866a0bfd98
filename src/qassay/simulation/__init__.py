"""Exact states, and the circuits that undo them."""
