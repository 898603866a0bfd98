"""`qassay diagnose`: which edit repairs a failure."""

import argparse
from pathlib import Path

from qassay.cli import arguments, predicting, reporting
from qassay.errors import ExitStatus, InputError


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "find the single-gate edits that make a program's assertions hold"
    parser = subparsers.add_parser("diagnose", help=summary, description=summary)
    parser.add_argument("program", type=Path, metavar="PROGRAM", help="a program, or a run folder")
    parser.add_argument("--run", type=Path, metavar="DIR", help="a run of it, whose counts to use")
    parser.add_argument(
        "--backend", metavar="NAME", help="of that run (default: the first that failed)"
    )
    parser.add_argument(
        "-n",
        "--limit",
        type=arguments.whole_number(1, 100),
        default=5,
        metavar="N",
        help="how many repairs to show (default 5)",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write the program with the first repair"
    )
    arguments.add_json(parser)
    return parser


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from qassay.files import write_text
    from qassay.language.parser import load_program
    from qassay.pipeline.adequacy import diagnose, program_of_run
    from qassay.reports.diagnosis import describe_diagnosis

    is_run = args.program.is_dir()
    run = args.run or (args.program if is_run else None)
    if args.backend and not run:
        raise InputError("--backend chooses among the results of a run. Name one with --run DIR.")
    program = program_of_run(args.program) if is_run else load_program(args.program)
    predicting.protect(args, program, [args.output])
    found = diagnose(program, run=run, backend=args.backend, limit=args.limit)
    if args.output and found.repairs:
        write_text(args.output, found.repairs[0].source)
    if args.json:
        print(found.model_dump_json(indent=1, ensure_ascii=True))
    else:
        Console(soft_wrap=True).print(*describe_diagnosis(found), sep="\n")
    if args.output:
        wrote = (
            "Wrote the first repair to" if found.repairs else "No repair, so nothing is written to"
        )
        reporting.tell(f"{wrote} {args.output}")
    return ExitStatus.OK
