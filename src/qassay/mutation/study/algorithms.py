"""The study's 28 algorithms with their groups and dominance, and reading them from a file name."""

import re
from dataclasses import dataclass
from typing import Literal

Dominance = Literal["dominant", "diverse"]

_GROUPS: dict[Dominance, dict[str, str]] = {
    "dominant": {
        "ae": "ae pricingcall pricingput",
        "grover": "grover-noancilla grover-v-chain",
        "qaoa": "qaoa portfolioqaoa",
        "qpe": "qpeexact qpeinexact",
        "vqe": "realamprandom su2random twolocalrandom vqe portfoliovqe routing tsp "
        "groundstate_small groundstate_medium groundstate_large",
    },
    "diverse": {
        "dj": "dj",
        "ghz": "ghz",
        "graphstate": "graphstate",
        "qft": "qft qftentangled",
        "qgan": "qgan",
        "qwalk": "qwalk-noancilla qwalk-v-chain",
        "wstate": "wstate",
    },
}

BENCH_NAMES = {
    "grover-noancilla": "grover",
    "qwalk-noancilla": "qwalk",
    "realamprandom": "vqe_real_amp",
    "su2random": "vqe_su2",
    "twolocalrandom": "vqe_two_local",
}
"""The algorithms that MQT Bench 2 has under another name."""

_BENCH_FILE = re.compile(r"(.+?)_(?:alg|indep|nativegates|mapped)(?:_.*)?_[0-9]+")


@dataclass(frozen=True)
class Algorithm:
    """What a circuit computes. `dominance` is None where its name does not settle that."""

    name: str
    group: str
    dominance: Dominance | None = None


ALGORITHMS = {
    name: Algorithm(name, group, dominance)
    for dominance, groups in _GROUPS.items()
    for group, names in groups.items()
    for name in names.split()
}


def known_algorithm(name: str) -> Algorithm | None:
    """Return one of the 28, under its name in the paper or in any version of MQT Bench."""
    spellings = {known.replace("_", ""): known for known in ALGORITHMS}
    spellings |= {new: old for old, new in BENCH_NAMES.items()}
    return ALGORITHMS.get(spellings.get(name.lower(), name.lower()))


def algorithm_of(stem: str) -> Algorithm:
    """Return the algorithm that a file is named after. Only an MQT Bench name gives dominance.

    Examples:
        >>> algorithm_of("tsp_indep_qiskit_4")
        Algorithm(name='tsp', group='vqe', dominance='dominant')
        >>> algorithm_of("adder_n10")
        Algorithm(name='adder', group='adder', dominance=None)
    """
    if match := _BENCH_FILE.fullmatch(stem):
        return known_algorithm(match[1]) or Algorithm(match[1], match[1])
    name = re.sub(r"(?<=.)[_-]n?[0-9]+$", "", stem)
    return Algorithm(name, ALGORITHMS[name].group if name in ALGORITHMS else name)
