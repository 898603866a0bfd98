"""`qassay mutate`: write mutants as OpenQASM files."""

import argparse
import json
from pathlib import Path

from qassay.cli import arguments, mutating, reporting
from qassay.errors import ExitStatus, InputError
from qassay.outputs import Outputs


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    summary = "write a circuit's mutants as OpenQASM files, with an index"
    parser = subparsers.add_parser("mutate", help=summary, description=summary)
    mutating.add_circuits(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets CIRCUIT/ID.qasm for each mutant, and index.json",
    )
    mutating.add_selection(parser)
    arguments.add_json(parser)
    return parser


def outputs(args: argparse.Namespace) -> Outputs:
    from qassay.mutation.circuit_files import find_circuits
    from qassay.mutation.export import mutant_outputs

    return mutant_outputs(args.output, [source.name for source in find_circuits(args.circuits)])


def execute(args: argparse.Namespace) -> int:
    from contextlib import ExitStack

    from qassay.mutation.circuit_files import INDEX_NAME, find_circuits, text_of
    from qassay.mutation.export import mutant_folder
    from qassay.progress import progress
    from qassay.reports.text import printable
    from qassay.wording import plural

    selection = mutating.given_selection(args)
    sources = find_circuits(args.circuits)
    circuits: list[dict[str, object]] = []
    remarks = []
    counts = []
    with ExitStack() as stack:
        advance = stack.enter_context(progress("Writing mutants", len(sources)))
        folder = None
        for source in sources:
            circuits.append({"name": source.name, "file": text_of(source.path)})
            try:
                program = source.load()
                if mutants := selection.mutants_of(program.circuit):
                    folder = folder or stack.enter_context(
                        mutant_folder(args.output, selection.model_dump(mode="json"))
                    )
                    folder.add(source.name, program, mutants, advance=advance)
            except InputError as error:
                circuits[-1]["error"] = source.explain(error)
                remarks.append(f"qassay: {source.explain(error)}")
                advance(1)
                continue
            circuits[-1]["mutants"] = len(mutants)
            counts.append(len(mutants))
            if not mutants:
                remarks.append(f"Note: {source.path}: no mutant passes the filters.")
                advance(1)
            elif program.assertions:
                remarks.append(f"Note: {source.path}: its assertions are not in the mutants.")
    for remark in remarks:
        reporting.tell(remark)
    index = text_of(args.output / INDEX_NAME) if folder else None
    if args.json:
        summary = {"format": 1, "mutants": sum(counts), "index": index, "circuits": circuits}
        print(json.dumps(summary, indent=1))
    elif index:
        of = plural(len(counts), "circuit")
        print(printable(f"Wrote {plural(sum(counts), 'mutant')} of {of}. Index: {index}"))
    return ExitStatus.OK if folder and len(counts) == len(sources) else ExitStatus.BAD_INPUT
