"""Options of the commands that predict what a run would do."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from qassay.cli import arguments

if TYPE_CHECKING:
    from qassay.configs.options import RunOptions


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_argument(
        "--backend",
        default="aer",
        metavar="NAME",
        help="whose noise to predict for; nothing is submitted (default: aer)",
    )
    arguments.add_shots(parser, "per slice (default: as many as `run` would take)")
    parser.add_argument(
        "--sample",
        type=arguments.whole_number(1),
        metavar="N",
        help="use only this many mutants, drawn at random",
    )
    arguments.add_seed(parser, default=0)
    arguments.add_calibration(parser)
    arguments.add_thresholds(parser)
    arguments.add_slicing(parser)
    arguments.add_json(parser)


def given_run_options(args: argparse.Namespace) -> RunOptions:
    """Return the options of the run to predict."""
    from qassay.configs.options import RunOptions

    return RunOptions(
        shots=args.shots,
        seed=args.seed,
        thresholds=arguments.given_thresholds(args),
        calibration=arguments.given_calibration(args),
        optimize=args.optimize,
        equality=args.equality,
    )
