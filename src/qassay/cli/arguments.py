"""Options that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from qassay.configs.calibration import Calibration
    from qassay.configs.options import Thresholds

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_THRESHOLDS = {
    "p_value": "how often a whole correct program may fail (default 0.05)",
    "min_fidelity": "the measured fidelity that a pass needs (default 0.6)",
    "tolerance": "the smallest loss of fidelity that shots are planned to see (default 0.1)",
    "accuracy": "how often the planned shots must give the right verdict (default 0.95)",
}


def share(text: str) -> float:
    """Parse a number strictly between 0 and 1."""
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def whole_number(low: int, high: int = 2**63 - 1) -> Callable[[str], int]:
    """Return a parser of whole numbers in a closed range."""

    def integer(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:,} to {high:,}")
        return int(text)

    return integer


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_seed(parser: argparse.ArgumentParser, default: int | None = None) -> None:
    parser.add_argument(
        "--seed", type=whole_number(0), default=default, help="makes the result repeatable"
    )


def add_shots(parser: argparse._ActionsContainer, meaning: str) -> None:
    parser.add_argument("--shots", type=whole_number(1, 10_000_000), metavar="N", help=meaning)


def add_direct(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--direct", action="store_true", help="run in this process, with no Prefect server"
    )


def add_calibration(parser: argparse.ArgumentParser) -> None:
    # With no default here, a value given before the command's name survives.
    parser.add_argument(
        "--calibration",
        metavar="FILE",
        default=argparse.SUPPRESS,
        help="the device's error rates, as JSON",
    )


def add_thresholds(parser: argparse.ArgumentParser) -> None:
    for name, text in _THRESHOLDS.items():
        flags = ["-p"] if name == "p_value" else []
        parser.add_argument(
            *flags, "--" + name.replace("_", "-"), type=share, metavar="X", help=text
        )


def add_slicing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-optimize",
        dest="optimize",
        action="store_false",
        help="give each assertion an untrimmed slice of its own",
    )
    parser.add_argument(
        "--equality",
        choices=["undo", "distribution"],
        default="undo",
        help="`distribution` compares probabilities only: less noise, but blind to phases",
    )


def given_calibration(args: argparse.Namespace) -> Calibration | None:
    """Return the calibration that `--calibration` names, if any."""
    from qassay.configs.calibration import load_calibration

    return None if args.calibration is None else load_calibration(args.calibration)


def assumed_calibration(args: argparse.Namespace) -> tuple[Calibration, tuple[str, ...]]:
    """Return the given calibration, or else the 1% rates with a note that says so."""
    from qassay.configs.calibration import ONE_PERCENT

    if given := given_calibration(args):
        return given, ()
    return ONE_PERCENT, ("no --calibration, so every error rate is assumed to be 1%.",)


def threshold_changes(args: argparse.Namespace) -> dict[str, float]:
    """Return the thresholds that were given on the command line."""
    return {name: getattr(args, name) for name in _THRESHOLDS if getattr(args, name) is not None}


def given_thresholds(args: argparse.Namespace, base: Thresholds | None = None) -> Thresholds:
    """Return `base`, or the defaults, with what the command line changes."""
    from qassay.configs.options import Thresholds

    return (base or Thresholds()).model_copy(update=threshold_changes(args))
