"""Judge every mutant of some circuits, and report which kinds survive.

The same command finishes an interrupted study, and judges again only the circuits that changed.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import qassay
from qassay.cli import arguments, console, mutation_options
from qassay.errors import InputError
from qassay.outputs import Outputs, study_folder
from qassay.wording import plural


def add_arguments(parser: arguments.CommandParser) -> None:
    mutation_options.add_circuits(parser)
    parser.add_folder(
        "--out", required=True, help="gets mutants.parquet, report.json and report.html"
    )
    mutation_options.add_judging(parser)
    parser.add_argument(
        "--dominance",
        choices=["dominant", "diverse"],
        help="judge by the top output, or by all of them (default: from an MQT Bench file name, "
        "else from the output)",
    )
    parser.add_count("--max-qubits", help="skip wider circuits")
    parser.add_argument(
        "--no-report", dest="report", action="store_false", help="do not write report.html"
    )
    parser.add_direct()
    parser.add_argument(
        "--dask", metavar="ADDRESS", help="spread the shards over this Dask scheduler's workers"
    )
    parser.add_count(
        "--threads", most=4096, help="for each shard (default: every core, or 1 with --dask)"
    )
    mutation_options.add_selection(parser)
    parser.add_json()


def outputs(args: argparse.Namespace) -> Outputs:
    return study_folder(args.out)


def execute(args: argparse.Namespace) -> int:
    options = arguments.given(args, "out", "max_qubits", "report", "direct", "dask", "threads")
    options |= mutation_options.given_selection(args) | mutation_options.given_judging(args)
    return _conduct(args, args.out, lambda: qassay.study(args.circuits, **options))


def resume(args: argparse.Namespace) -> int:
    from qassay.api.studies import resume_study

    if args.dry_run or args.junit or args.sarif:
        raise InputError(f"{args.folder} holds a study, which has no price, JUnit or SARIF report.")
    return _conduct(args, args.folder, lambda: resume_study(args.folder, direct=args.direct))


def _conduct(args: argparse.Namespace, root: Path, study: Callable[[], "qassay.Survival"]) -> int:
    """Carry out the study in `root`, print its summary, and return the exit status."""
    from qassay.mutation.study.folder import StudyFolder
    from qassay.reports.survival_text import describe_study

    try:
        summary, folder = study(), StudyFolder(root)
    except KeyboardInterrupt:
        console.tell("The verdicts so far are kept. The same command goes on from here.")
        raise
    console.show(args, summary, describe_study(summary))
    if skipped := [circuit for circuit in summary.left_out if circuit.status == "skipped"]:
        console.tell(f"Skipped {plural(len(skipped), 'circuit')}, such as {skipped[0].message}")
    for circuit in summary.left_out:
        if circuit.status == "refused":
            console.tell(f"qassay: {circuit.message}")
    console.tell(f"Verdicts: {folder.mutants_path}")
    if folder.page_path.exists():
        console.tell(f"Report: {folder.page_path}")
    return summary.status
