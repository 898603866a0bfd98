"""What `qassay recommend` does, apart from its options so that `--help` need not load it."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qassay.cli import mutating, reporting
from qassay.errors import ExitStatus, InputError
from qassay.files import reading, write_text
from qassay.language.parser import parse_program
from qassay.mutation import engine
from qassay.mutation.circuit_files import INDEX_NAME, CircuitFile, find_circuits, text_of
from qassay.mutation.export import mutant_folder, mutant_outputs
from qassay.mutation.recommend.bench import bench_circuit
from qassay.mutation.recommend.choosing import Checked, choose_mutants
from qassay.mutation.recommend.evidence import Evidence
from qassay.mutation.recommend.kinds import MutantKind, MutantKinds
from qassay.mutation.selection import Selection
from qassay.mutation.study.algorithms import algorithm_of
from qassay.mutation.study.survival import tally_by
from qassay.reports.survival_text import columns, rate_percent
from qassay.reports.text import printable
from qassay.wording import plural

_FAR = 0.1
"""A rate that misses the wanted one by more than this is pointed out."""


def recommend(args: argparse.Namespace) -> int:
    """Carry out the command."""
    writing = args.circuit is not None or args.qubits is not None
    if writing != (args.output is not None):
        raise InputError("To write mutants, give --output DIR and either --circuit or --qubits.")
    if not writing and (args.oracle or args.shots or args.memory):
        raise InputError("--oracle, --shots and --memory apply to --circuit and --qubits only.")
    evidence = Evidence.load(args.study)
    dominance = {True: "dominant", False: "diverse", None: None}[args.dominant]
    subjects = {"algorithm": args.algorithm, "group": args.group, "dominance": dominance}
    for column, value in subjects.items():
        if value is not None:
            evidence = evidence.narrowed(column, value)
    (_write_mutants if writing else _list_kinds)(args, evidence)
    return ExitStatus.OK


def _heading(args: argparse.Namespace, evidence: Evidence) -> dict[str, Any]:
    return {
        "format": 1,
        "wanted_rate": args.survival_rate,
        "study": text_of(evidence.study.root) if evidence.study else None,
        "subject": dict([evidence.subject] if evidence.subject else []),
    }


def _basis(evidence: Evidence) -> str:
    mutants = plural(tally_by(evidence.counts)[()].mutants, "mutant")
    subject = " ({} {})".format(*evidence.subject) if evidence.subject else ""
    where = f"the study in {evidence.study.root}" if evidence.study else "the shipped study"
    return printable(f"{mutants} of {where}{subject}")


def _kind_fields(kind: MutantKind) -> dict[str, Any]:
    return {
        **kind.traits,
        "survival_rate": kind.rate,
        "mutants": kind.tally.faults().mutants,
        "equivalent": kind.tally.equivalent,
        "filters": kind.filters,
    }


def _list_kinds(args: argparse.Namespace, evidence: Evidence) -> None:
    kinds = MutantKinds(evidence.counts).nearest(args.survival_rate, args.count)
    if not kinds:
        raise InputError(f"All {_basis(evidence)} are equivalent, so there is none to recommend.")
    pairs = list(zip(kinds, evidence.examples(kinds), strict=True))
    if args.json:
        listed = [_kind_fields(kind) | {"examples": examples} for kind, examples in pairs]
        print(json.dumps(_heading(args, evidence) | {"recommendations": listed}, indent=1))
    else:
        print(f"Nearest to {rate_percent(args.survival_rate)} survival, from {_basis(evidence)}:\n")
        rows = [["Kind, as options of `qassay mutate`", "Example", "Survive", "Of", "Equivalent"]]
        for kind, examples in pairs:
            counts = [f"{kind.tally.faults().mutants:,}", f"{kind.tally.equivalent:,}"]
            rows.append([kind.filters, "".join(examples[:1]), rate_percent(kind.rate), *counts])
        if evidence.study is None:
            rows = [[row[0], *row[2:]] for row in rows]
        print("\n".join(columns(rows, left=len(rows[0]) - 3)))
        print("\nRates leave out the equivalent mutants. --circuit FILE --output DIR writes some.")
    if abs(kinds[0].rate - args.survival_rate) > _FAR:
        reporting.tell(
            f"Note: no kind is near that rate. The nearest has {rate_percent(kinds[0].rate)}."
        )


def _write_mutants(args: argparse.Namespace, evidence: Evidence) -> None:
    selection = Selection() if args.seed is None else Selection(seed=args.seed)
    options = mutating.given_options(args, selection, None)
    if args.circuit is not None:
        with reading(args.circuit):
            if args.circuit.is_dir():
                raise InputError(f"{args.circuit} is a folder, and --circuit takes one file.")
        (source,) = find_circuits([args.circuit])
        program = source.load()
    else:
        if evidence.subject is None or evidence.subject[0] == "dominance":
            raise InputError("--qubits needs -a ALGORITHM or -g GROUP, to know which circuit.")
        name, text = bench_circuit(evidence.values("algorithm"), args.qubits)
        source = CircuitFile(name, args.output / f"{name}.qasm")
        program = parse_program(text, name=str(source.path), require_assertions=False)
    # Only now is the circuit's name known.
    mutant_outputs(args.output, [source.name, *([source.path.name] if args.qubits else [])]).check()

    try:
        mutants = selection.mutants_of(program.circuit)
        engine.estimate_seconds(program.circuit, len(mutants), memory_bytes=options.memory_bytes)
        algorithm = algorithm_of(source.stem)
        asked = evidence.values("dominance") if evidence.subject else []
        dominance = asked[0] if len(asked) == 1 else algorithm.dominance
        if dominance is None:
            peaked = engine.output_is_dominant(program.circuit, memory_bytes=options.memory_bytes)
            dominance = "dominant" if peaked else "diverse"
        for column, value in (("algorithm", algorithm.name), ("dominance", dominance)):
            if evidence.subject is None and value in evidence.values(column):
                evidence = evidence.narrowed(column, value)
        chosen = choose_mutants(
            program.circuit,
            mutants,
            MutantKinds(evidence.counts),
            rate=args.survival_rate,
            count=args.count,
            dominant=dominance == "dominant",
            options=options,
        )
    except InputError as error:
        raise InputError(source.explain(error)) from error

    made_with = _heading(args, evidence) | {"oracle": options.oracle, "dominance": dominance}
    made_with |= {"shots": options.shots, "seed": selection.seed}
    remarks = {fault.mutant.id: _remarks(fault) for fault in chosen}
    with mutant_folder(args.output, made_with) as folder:
        folder.add(source.name, program, [fault.mutant for fault in chosen], remarks=remarks)
        if args.qubits:
            write_text(source.path, program.text)
    index = args.output / INDEX_NAME
    survivors = sum(fault.survives for fault in chosen)
    if args.json:
        listed = [
            {"id": name, "file": text_of(Path(args.output, source.name, f"{name}.qasm"))} | remark
            for name, remark in remarks.items()
        ]
        result = {"circuit": text_of(source.path), "index": text_of(index), "mutants": listed}
        rate = survivors / len(chosen) if chosen else None
        print(json.dumps(made_with | {"survival_rate": rate} | result, indent=1))
    else:
        print("\n".join(columns(_rows(chosen), left=3)))
        print(
            printable(
                f"\nWrote {plural(len(chosen), 'mutant')} of {source.path}, of which "
                f"{survivors:,} survive the {options.oracle} oracle for {dominance} circuits."
                f"\nRanked by {_basis(evidence)}. Index: {index}"
            )
        )
    if len(chosen) < args.count:
        reporting.tell(f"Note: the circuit has only {plural(len(chosen), 'distinct fault')}.")
    elif abs(survivors - args.survival_rate * args.count) > 0.5 + 1e-9:
        lacking = "survive" if survivors < args.survival_rate * args.count else "are killed"
        reporting.tell(f"Note: too few of its distinct faults {lacking} for the wanted rate.")
    if program.assertions:
        reporting.tell(f"Note: {source.path}: its assertions are not in the mutants.")


def _remarks(fault: Checked) -> dict[str, object]:
    return {
        "verdict": fault.verdict.value,
        "phase_only": fault.phase_only,
        "kind_survival_rate": fault.kind.rate if fault.kind else None,
    }


def _rows(chosen: Sequence[Checked]) -> list[list[str]]:
    rows = [["Mutant", "Edit", "Verdict", "Its kind survives"]]
    for fault in chosen:
        mutant = fault.mutant
        new = (mutant.new_gate or "") + ("" if mutant.angle is None else f"({mutant.angle:.3g})")
        edit = " by ".join(filter(None, [mutant.old_gate, new]))
        operands = ",".join(map(str, mutant.qubits))
        verdict = fault.verdict.value + " (phase only)" * fault.phase_only
        rate = rate_percent(fault.kind.rate if fault.kind else None)
        rows.append([mutant.id, f"{mutant.operator} {edit} on {operands}", verdict, rate])
    return rows
