"""IBM Quantum: real devices, and the offline snapshots of them."""
