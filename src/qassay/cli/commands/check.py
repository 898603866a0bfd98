"""`qassay check`: judge one slice's results."""

import argparse
from pathlib import Path

from qassay.cli import arguments, reporting
from qassay.outputs import Outputs


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "judge the results of one slice, ours or MQT Debugger's"
    parser = subparsers.add_parser("check", help=summary, description=summary)
    parser.add_argument(
        "results", type=Path, metavar="RESULTS", help="JSON: one object per shot, or counts"
    )
    parser.add_argument(
        "-d", "--dir", type=Path, default=Path(), help="the folder of slices (default: here)"
    )
    parser.add_argument(
        "-s", "--slice", type=arguments.whole_number(1), default=1, metavar="N", help="(default 1)"
    )
    parser.add_argument(
        "--bit-order",
        choices=["qiskit", "braket"],
        help="of counts that do not state it: first bit rightmost, or lowest qubit leftmost",
    )
    arguments.add_options(parser, "judging")
    reporting.add_report_options(parser)
    return parser


def outputs(args: argparse.Namespace) -> Outputs:
    return Outputs(reads=[args.results], programs=[args.dir / f"slice_{args.slice}.qasm"])


def execute(args: argparse.Namespace) -> int:
    from qassay.formats.result_files import load_counts
    from qassay.formats.slice_files import load_slice
    from qassay.slicing.checking import check_slice
    from qassay.verdicts.results import Report

    options = arguments.given_options(args)
    calibration, notes = arguments.assumed_calibration(options)
    found = load_slice(args.dir / f"slice_{args.slice}.qasm")
    counts = (
        load_counts(args.results, found, bit_order=args.bit_order) if found.needs_counts else {}
    )
    thresholds = found.thresholds.model_copy(update=options.threshold_changes())
    result = check_slice(found, counts, calibration, thresholds=thresholds, number=args.slice)
    result = result.model_copy(update={"backend": str(args.results), "notes": notes})
    return reporting.show_report(args, Report.of([result]))
