"""`qassay shots`: how many shots a slice or a program needs."""

import argparse
from pathlib import Path

from qassay.cli import arguments
from qassay.errors import ExitStatus
from qassay.outputs import Outputs


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "estimate the shots that a slice or a program needs"
    parser = subparsers.add_parser("shots", help=summary, description=summary)
    parser.add_argument("file", type=Path, metavar="FILE", help="a slice, or a whole program")
    parser.add_argument(
        "--trials",
        type=arguments.whole_number(1, 1_000_000),
        default=1_000,
        metavar="N",
        help="simulated runs that confirm the estimate (default 1,000)",
    )
    arguments.add_options(
        parser, "sampling", "slicing", "judging", shots="also say what this many shots would catch"
    )
    arguments.add_json(parser)
    return parser


def outputs(args: argparse.Namespace) -> Outputs:
    return Outputs()


def execute(args: argparse.Namespace) -> int:
    from qassay.files import read_text
    from qassay.formats.headers import has_header
    from qassay.formats.slice_files import load_slice
    from qassay.language.parser import load_program
    from qassay.methods.shot_plans import estimate_shots
    from qassay.reports.shots import describe_estimate
    from qassay.reports.text import printable
    from qassay.slicing.packing import Slicer

    options = arguments.given_options(args)
    calibration, notes = arguments.assumed_calibration(options)
    if has_header(read_text(args.file)):
        slices = [load_slice(args.file)]
        thresholds = slices[0].thresholds.model_copy(update=options.threshold_changes())
    else:
        program = load_program(args.file)
        notes += program.notes()
        thresholds = options.thresholds
        slices = Slicer(calibration, True, options.optimize, options.equality, thresholds).cut(
            program
        )
    estimate = estimate_shots(
        [found.experiment() for found in slices],
        calibration,
        thresholds,
        trials=args.trials,
        seed=args.seed or 0,
        shots=args.shots,
    ).model_copy(update={"notes": notes})
    if args.json:
        print(estimate.model_dump_json(indent=1, ensure_ascii=True))
    else:
        print(printable("\n".join(describe_estimate(estimate))))
    return ExitStatus.INCONCLUSIVE if estimate.shots is None else ExitStatus.OK
