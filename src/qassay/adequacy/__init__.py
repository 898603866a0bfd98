"""How good a program's assertions are, and which to add."""
