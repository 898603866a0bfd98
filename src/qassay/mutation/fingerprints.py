"""Telling equal states apart from different ones without keeping them.

A state's fingerprint comes from its overlaps with two fixed random vectors, and ignores its
global phase. Two different states agree in all three numbers with a chance of about 1e-27.
"""

import math

import numpy as np

from qassay.mutation.compiled import Floats, Integers, helper
from qassay.mutation.oracles import TOLERANCE

PROBE_SEED = 20_231_128


@helper
def write_fingerprint(first: complex, second: complex, out: Floats) -> None:
    """Write the fingerprint of a state with these two overlaps."""
    out[0] = math.log(abs(first))
    out[1] = math.log(abs(second))
    out[2] = (first * second.conjugate()).real / (abs(first) * abs(second))


@helper
def same_state(one: Floats, other: Floats) -> bool:
    """Return whether two fingerprints agree."""
    gap = max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))
    return bool(gap <= TOLERANCE)


def find_duplicates(fingerprints: Floats) -> Integers:
    """Return, for each row, the first row with the same fingerprint.

    Give it the fingerprints of one circuit's mutants, from any number of batches. A mutant whose
    entry is not its own row is a duplicate: it ends in the same state as that earlier one.

    Examples:
        >>> find_duplicates(np.array([[1.0, 2, 3], [1, 0, 3], [1, 2, 3]])).tolist()
        [0, 1, 0]
    """
    groups = np.zeros(len(fingerprints), np.int64)
    if not len(groups):
        return groups
    for column in fingerprints.T:
        order = np.argsort(column)
        order = order[np.argsort(groups[order], kind="stable")]
        starts = ~(np.diff(column[order]) <= TOLERANCE) | (np.diff(groups[order]) != 0)
        groups[order] = np.cumsum(np.append(False, starts))
    first = np.full(len(groups), len(groups))
    np.minimum.at(first, groups, np.arange(len(groups)))
    return first[groups]
