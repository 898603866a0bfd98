"""Circuits that measure the noise of a compiled slice, on its own gates and qubits."""
