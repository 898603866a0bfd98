"""The instruction names that a calibration may use."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches

INSTRUCTIONS = frozenset(
    "id x y z h s sdg t tdg sx sxdg rx ry rz p u u1 u2 u3 cx cy cz ch csx swap crx cry crz cp "  # noqa: SIM905
    "cu cu1 cu3 rxx rzz ccx cswap rccx measure reset ecr iswap r gpi gpi2".split()
)
"""What slices are made of, and what they are compiled to on IBM and Braket."""

TWINS = {"p": "u1", "u1": "p", "u": "u3", "u3": "u", "cp": "cu1", "cu1": "cp"}
"""Gates that OpenQASM has under two names. A value for one name serves for the other."""

_ALIASES = {
    "cnot": "cx",
    "ccnot": "ccx",
    "toffoli": "ccx",
    "fredkin": "cswap",
    "i": "id",
    "si": "sdg",
    "ti": "tdg",
    "v": "sx",
    "vi": "sxdg",
    "phase": "p",
    "phaseshift": "p",
    "cphase": "cp",
    "cphaseshift": "cp",
    "prx": "r",
    "xx": "rxx",
    "zz": "rzz",
    "measurement": "measure",
}


def by_standard_name(values: Mapping[str, float], own: Collection[str]) -> dict[str, float]:
    """Return `values` under the names that circuits use, where `own` adds a provider's names.

    Raises:
        ValueError: For a name that no instruction has, since its value would never be used.

    Examples:
        >>> by_standard_name({"CNOT": 0.02}, ())
        {'cx': 0.02}
    """
    renamed: dict[str, float] = {}
    for key, value in values.items():
        name = key if key in own else _ALIASES.get(key.lower(), key.lower())
        if name not in INSTRUCTIONS and name not in own:
            close = get_close_matches(name, sorted({*INSTRUCTIONS, *_ALIASES, *own}), n=1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise ValueError(
                f"no instruction is named {key!r}{hint}. A program's own gates count as the "
                "standard gates inside them; list a provider's own gates in native_gates"
            )
        if renamed.setdefault(name, value) != value:
            raise ValueError(f"{key!r} is another name for {name!r}, which has a different value")
    return renamed
