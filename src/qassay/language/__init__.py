"""The assertion language over OpenQASM 2 and 3."""
