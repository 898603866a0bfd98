"""`qassay prepare`: write a program's slices."""

import argparse
import json
from pathlib import Path

from qassay.cli import arguments, reporting
from qassay.errors import ExitStatus
from qassay.outputs import Outputs


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "cut a program into slices that you run yourself"
    parser = subparsers.add_parser("prepare", help=summary, description=summary)
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_argument(
        "-o",
        "--output",
        "--output-dir",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="where to write slice_1.qasm, slice_2.qasm, ... (default: here)",
    )
    parser.add_argument(
        "--no-mid-circuit",
        dest="dynamic",
        action="store_false",
        help="for a device that cannot go on with a qubit after measuring it",
    )
    arguments.add_options(parser, "slicing", "judging")
    arguments.add_json(parser)
    return parser


def outputs(args: argparse.Namespace) -> Outputs:
    from qassay.formats.slice_files import slice_outputs

    return slice_outputs(args.output) + Outputs(programs=[args.program])


def execute(args: argparse.Namespace) -> int:
    from qassay.formats.slice_files import write_slices
    from qassay.language.parser import load_program
    from qassay.reports.text import printable
    from qassay.slicing.packing import Slicer

    options = arguments.given_options(args)
    calibration, notes = arguments.assumed_calibration(options)
    program = load_program(args.program)
    thresholds = options.thresholds
    slices = Slicer(calibration, args.dynamic, options.optimize, options.equality, thresholds).cut(
        program
    )
    paths = write_slices(slices, args.output)
    for note in (*notes, *program.notes()):
        reporting.tell(f"Note: {note}")
    listed = [
        {"file": str(path), "lines": sorted({check.line for check in found.checks})}
        for path, found in zip(paths, slices, strict=True)
    ]
    if args.json:
        print(json.dumps({"format": 1, "program": program.name, "slices": listed}, indent=1))
        return ExitStatus.OK
    for path, found in zip(paths, slices, strict=True):
        lines = ", ".join(map(str, sorted({check.line for check in found.checks})))
        remark = "" if found.needs_counts else " (settled by simulation: no need to run it)"
        print(printable(f"{path}: for line {lines}{remark}"))
    return ExitStatus.OK
