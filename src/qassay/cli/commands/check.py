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
    from qassay.api.slices import check
    from qassay.verdicts.results import Report

    path = args.dir / f"slice_{args.slice}.qasm"
    found = check(path, args.results, bit_order=args.bit_order, **arguments.given(args))
    return reporting.show_report(args, Report.of([found.result]))
