"""The two oracles, stated on whole distributions. The engines are fast ways to apply them."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtri

from qassay.errors import InputError

STUDY_SEED = 42
STUDY_SHOTS = 100_000
SIGNIFICANCE = 0.01

TOLERANCE = 1e-9
"""States, distributions or probabilities that differ by less than this share count as equal."""

IMPOSSIBLE = 1e-16
"""An output with a smaller probability counts as one that cannot occur."""

_EDGE = 1e-11


class MutantVerdict(StrEnum):
    """What the oracles made of a mutant."""

    SURVIVOR = "Survivor"
    WRONG_OUTPUT = "WOO"
    WRONG_PROBABILITY = "OPO"


SURVIVOR, WRONG_OUTPUT, WRONG_PROBABILITY = range(3)
"""The verdicts as the kernels write them: places in `MutantVerdict`."""


@dataclass(frozen=True, eq=False)
class Draws:
    """The random numbers that an original and its mutants share, one for each shot.

    A draw u yields the first output whose cumulative probability exceeds u.

    Attributes:
        values: In [0, 1), ascending.
    """

    values: NDArray[np.float64]

    @classmethod
    def of(cls, values: ArrayLike) -> "Draws":
        """Return the caller's own draws, given in any order."""
        given = np.asarray(values, dtype=np.float64)
        if given.ndim != 1 or not given.size or not np.all((given >= 0) & (given < 1)):
            raise InputError("Draws must be a list of numbers, each at least 0 and below 1.")
        # A draw of 0 would yield an output whose only probability is rounding error.
        return cls(np.sort(given).clip(_EDGE, 1 - _EDGE))

    @cached_property
    def fenced(self) -> NDArray[np.float64]:
        """The values followed by infinity, at which any scan stops."""
        return np.append(self.values, np.inf)

    @cached_property
    def guide(self) -> NDArray[np.int32]:
        """Entry i counts the draws below i / K, for a power of two K. It has K + 2 entries."""
        cells = 1 << len(self.values).bit_length()
        return np.searchsorted(self.values, np.arange(cells + 2) / cells).astype(np.int32)

    @cached_property
    def discrepancy(self) -> float:
        """The most by which any interval's share of the draws differs from its length."""
        shots = len(self.values)
        return float(np.ptp(self.values - np.arange(shots) / shots)) + 1 / shots

    def counts(self, probabilities: NDArray[np.float64]) -> NDArray[np.int64]:
        """Return how many draws yield each output."""
        return np.diff(np.searchsorted(self.values, np.cumsum(probabilities)), prepend=0)


@lru_cache(maxsize=4)
def seeded_draws(seed: int = STUDY_SEED, shots: int = STUDY_SHOTS) -> Draws:
    """Return the draws that Aer makes from `seed`. The defaults give the study's."""
    uniform = mersenne_twister_64(seed, shots) / 2.0**64
    return Draws.of(np.minimum(uniform, np.nextafter(1, 0)))


def mersenne_twister_64(seed: int, count: int) -> NDArray[np.uint64]:
    """Return the first outputs of C++'s `mt19937_64`. NumPy has only the 32-bit generator.

    Examples:
        >>> int(mersenne_twister_64(5489, 10_000)[-1])
        9981545732273789042
    """
    size, middle = 312, 156
    start = [seed % 2**64]
    for i in range(1, size):
        start.append((6364136223846793005 * (start[-1] ^ start[-1] >> 62) + i) % 2**64)
    words = np.zeros(size + count + middle, np.uint64)
    words[:size] = start
    for i in range(0, count, middle):
        mixed = words[i : i + middle] >> 31 << 31 | words[i + 1 : i + middle + 1] & 0x7FFFFFFF
        twisted = mixed >> 1 ^ (mixed & 1) * 0xB5026F5AA96619E9
        words[i + size : i + size + middle] = words[i + middle : i + size] ^ twisted
    out = words[size : size + count]
    out ^= out >> 29 & 0x5555555555555555
    out ^= out << 17 & 0x71D67FFFEDA60000
    out ^= out << 37 & 0xFFF7EEE000000000
    out ^= out >> 43
    return out


def critical_chi_square(outputs: int) -> float:
    """Return the statistic from which counts over this many outputs differ significantly."""
    return float(chdtri(outputs - 1, SIGNIFICANCE)) if outputs > 1 else np.inf


def top_outputs(probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which outputs tie for the highest probability."""
    return probabilities >= float(probabilities.max()) * (1 - TOLERANCE)


def looks_dominant(highest: float, second: float) -> bool:
    """Return whether the two likeliest outputs have the probabilities of a dominant circuit.

    Examples:
        >>> looks_dominant(0.41, 0.15), looks_dominant(0.5, 0.5), looks_dominant(0.01, 0.001)
        (True, False, False)
    """
    return highest > 0.5 + TOLERANCE or highest + TOLERANCE >= max(0.25, 2 * second)


def judge_distribution(
    original: NDArray[np.float64],
    mutant: NDArray[np.float64],
    *,
    dominant: bool,
    draws: Draws | None,
) -> MutantVerdict:
    """Return the verdict on a mutant with these output probabilities.

    Args:
        draws: The `sampled` oracle's draws, or None for the `exact` oracle.

    Examples:
        >>> fair, bent = np.array([0.5, 0.5]), np.array([0.499, 0.501])
        >>> judge_distribution(fair, bent, dominant=False, draws=None).value
        'OPO'
        >>> judge_distribution(fair, bent, dominant=False, draws=seeded_draws()).value
        'Survivor'
    """
    skewed = False
    if draws is None and dominant:
        wrong = np.any(top_outputs(mutant) & ~top_outputs(original))
    elif draws is None:
        stray = mutant[original < IMPOSSIBLE].sum() + original[mutant < IMPOSSIBLE].sum()
        skewed = bool(np.abs(original - mutant).sum() > TOLERANCE)
        wrong = stray > TOLERANCE
    elif np.abs(original - mutant).sum() <= TOLERANCE:
        wrong = np.False_
    else:
        expected, observed = draws.counts(original), draws.counts(mutant)
        if dominant:
            wrong = expected.argmax() != observed.argmax()
        else:
            seen = expected > 0
            wrong = np.any(seen != (observed > 0))
            statistic = np.sum((observed[seen] - expected[seen]) ** 2 / expected[seen])
            skewed = float(statistic) >= critical_chi_square(int(seen.sum()))
    if wrong:
        return MutantVerdict.WRONG_OUTPUT
    return MutantVerdict.WRONG_PROBABILITY if skewed else MutantVerdict.SURVIVOR
