"""Backends: one small protocol, with Aer, IBM Quantum and Amazon Braket behind it."""
