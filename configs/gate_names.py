"""The instruction names that a calibration may use."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches

from qassay.circuits.gates import GATES, NATIVE_GATES

INSTRUCTIONS = frozenset({*GATES, *NATIVE_GATES, "measure", "reset"})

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
