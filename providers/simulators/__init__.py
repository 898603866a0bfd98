"""The ways in which `aer` and the IBM snapshots simulate a circuit with its faults."""
