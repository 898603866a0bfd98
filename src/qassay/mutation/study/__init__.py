"""Judging every mutant of some circuits, and counting which survive."""
