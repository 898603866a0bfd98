"""Numbers in words."""

import math


def percent(share: float) -> str:
    """Return a share with enough digits to tell it from 0% and 100%.

    Examples:
        >>> [percent(share) for share in (0.5, 0.99975, 1 - 1e-9)]
        ['50.0%', '99.975%', '100%']
    """
    distance = min(share, 1 - share)
    if distance < 5e-8:
        return f"{share:.0%}"
    return f"{share:.{max(1, 1 - math.floor(math.log10(distance * 100)))}%}"


def plural(count: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
