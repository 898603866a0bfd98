"""Find where a program first parts from a trusted twin, on any backend."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qassay.cli import arguments, console, runs
from qassay.errors import InputError
from qassay.outputs import Outputs, bisection_folder, folder
from qassay.wording import plural

if TYPE_CHECKING:
    from qassay.pipeline.bisection import LayerSearch


def add_arguments(parser: arguments.CommandParser) -> None:
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_file("--reference", required=True, help="a version that works")
    parser.add_argument(
        "--backend", default="aer", metavar="NAME", help="as for `run` (default aer)"
    )
    parser.add_folder("--out", help="its folder (default: a new one in qassay-runs/)")
    parser.add_parameters()
    parser.add_dry_run()
    parser.add_direct()
    parser.add_options("sampling", "proving", "judging", "measuring", "spending")
    parser.add_json()


def outputs(args: argparse.Namespace) -> Outputs:
    from qassay.pipeline.create import DEFAULT_PARENT

    written = bisection_folder(args.out) if args.out else folder(DEFAULT_PARENT, {})
    return written + Outputs(programs=[args.program, args.reference])


def execute(args: argparse.Namespace) -> int:
    from qassay.pipeline.bisection import LayerSearch, request_of
    from qassay.pipeline.create import new_folder

    options, point = arguments.given_options(args), arguments.given_point(args)
    request = request_of(args.program, args.reference, point, args.backend, options)
    return _conduct(args, LayerSearch.start(request, args.out or new_folder()))


def resume(args: argparse.Namespace) -> int:
    from qassay.pipeline.bisection import LayerSearch

    if args.junit or args.sarif:
        raise InputError(f"{args.folder} holds a bisection, which has no JUnit or SARIF report.")
    search = LayerSearch.reopen(args.folder, **arguments.given(args, "max_cost", "max_qpu_seconds"))
    return _conduct(args, search, resubmit=args.resubmit)


def _conduct(args: argparse.Namespace, search: LayerSearch, *, resubmit: bool = False) -> int:
    from qassay.reports.bisection import describe_bisection
    from qassay.runs.folder import driving

    if args.dry_run:
        changed = f"{len(search.candidates):,} of {plural(len(search.layers), 'layer')} changed"
        console.tell(f"{changed}, so it takes up to {plural(search.most_steps, 'step')}.")
        return runs.show_estimate(args, *search.estimate())
    with driving(search.root), runs.attended(search.root):
        found = search.finish(partial(runs.report_of, direct=args.direct), resubmit=resubmit)
    console.show(args, found, describe_bisection(found, search.request))
    console.tell(f"Folder: {search.root}")
    return found.status
