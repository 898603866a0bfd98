"""Judging counts against the noise floor, and planning shots."""
