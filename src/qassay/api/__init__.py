"""The Python API, for people who build circuits in Qiskit. Import its names from `qassay`."""
