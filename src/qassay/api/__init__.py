"""The Python API, for people who build circuits in Qiskit. Import its names from `qassay`."""

# First, for under pytest its loading starts `recording`, which must not be half loaded itself.
import qiskit  # noqa: F401
