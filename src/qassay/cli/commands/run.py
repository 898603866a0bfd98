"""`qassay run`: prepare, submit, collect and verify."""

import argparse
from pathlib import Path

from qassay.cli import arguments, reporting


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "verify programs: prepare, submit, collect and judge"
    parser = subparsers.add_parser("run", help=summary, description=summary)
    parser.add_argument("programs", nargs="+", type=Path, metavar="PROGRAM")
    parser.add_argument(
        "--backend",
        action="append",
        metavar="NAME",
        help="aer (default), ibm:NAME, braket:ARN or braket:local; may be repeated",
    )
    parser.add_argument(
        "--shots",
        type=arguments.whole_number(1, 10_000_000),
        metavar="N",
        help="per slice (default: what each needs, and at least 4,000 where shots are free)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the run folder (default: a new one in qassay-runs/)",
    )
    parser.add_argument("--per-shot", action="store_true", help="also store one record per shot")
    arguments.add_direct(parser)
    arguments.add_seed(parser)
    arguments.add_calibration(parser)
    arguments.add_thresholds(parser)
    arguments.add_slicing(parser)
    reporting.add_report_options(parser)
    return parser


def execute(args: argparse.Namespace) -> int:
    from qassay.configs.options import RunOptions
    from qassay.pipeline.create import create_run, new_folder
    from qassay.pipeline.drive import run_directly
    from qassay.runs.folder import driving

    options = RunOptions(
        shots=args.shots,
        seed=args.seed,
        thresholds=arguments.given_thresholds(args),
        calibration=arguments.given_calibration(args),
        optimize=args.optimize,
        equality=args.equality,
        per_shot=args.per_shot,
    )
    root = args.out or new_folder()
    backends = args.backend or ["aer"]
    with driving(root):
        run = create_run(
            [(path, name, options) for path in args.programs for name in backends], root
        )
        # Starting a server only to report a syntax error would be a long wait for nothing.
        if args.direct or all(pair.entry.error for pair in run.pairs):
            report = run_directly(root)
        else:
            from qassay.flows.verify import run_with_prefect

            report = run_with_prefect(root)
    status = reporting.show_report(args, report, run)
    reporting.tell(f"Report: {root / 'report.html'}")
    return status
