"""Loopback servers that the vendors' real clients are pointed at."""
