"""Simulators of edits for programs that a full state vector cannot hold."""
