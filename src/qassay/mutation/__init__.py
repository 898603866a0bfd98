"""Generating and judging faulty circuits."""
