"""Flat circuits: the form in which programs, slices and compiled jobs are held."""
