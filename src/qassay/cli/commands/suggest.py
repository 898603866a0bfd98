"""`qassay suggest`: which assertions to add."""

import argparse
from pathlib import Path

from qassay.cli import arguments, predicting, reporting
from qassay.errors import ExitStatus


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "write the few assertions that would catch most of the bugs that now slip through"
    parser = subparsers.add_parser("suggest", help=summary, description=summary)
    predicting.add_run_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write the program with its new assertions (default: show a diff)",
    )
    parser.add_argument(
        "--max-assertions",
        type=arguments.whole_number(1, 20),
        default=3,
        metavar="N",
        help="the most to add (default 3)",
    )
    parser.add_argument(
        "--comments",
        action=argparse.BooleanOptionalAction,
        help="write them as //%% comments, which other tools skip (default: as in PROGRAM)",
    )
    return parser


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from qassay.files import write_text
    from qassay.language.parser import load_program
    from qassay.pipeline.adequacy import suggest
    from qassay.reports.suggestion import describe_suggestion

    program = load_program(args.program, require_assertions=False)
    predicting.protect(args, program, [args.output])
    found = suggest(
        program,
        backend=args.backend,
        options=predicting.given_run_options(args),
        max_assertions=args.max_assertions,
        comments=args.comments,
        sample=args.sample,
    )
    if args.output:
        write_text(args.output, found.source)
    if args.json:
        print(found.model_dump_json(indent=1, ensure_ascii=True))
    else:
        Console(soft_wrap=True).print(*describe_suggestion(found, diff=not args.output), sep="\n")
    if args.output:
        reporting.tell(f"Wrote {args.output}")
        if program.includes and args.output.resolve().parent != args.program.resolve().parent:
            reporting.tell(f"It needs beside it: {', '.join(program.includes)}")
    return ExitStatus.OK
