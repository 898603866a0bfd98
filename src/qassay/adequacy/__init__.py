"""How good a program's assertions are, which to add, and which edit repairs a failure."""
