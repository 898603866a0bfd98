"""Keeping users' text harmless in a terminal."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Return `text` with its control characters spelt out.

    Examples:
        >>> print(printable("a\x1b[2J"))
        a\x1b[2J
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
