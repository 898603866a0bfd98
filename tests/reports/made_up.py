"""Run folders with chosen verdicts, for testing what reads them."""

from datetime import UTC, datetime, timedelta

from qassay.configs.options import RunOptions
from qassay.files import write_model, write_text
from qassay.runs.folder import Run
from qassay.runs.records import Manifest, PairEntry
from qassay.verdicts.results import AssertionResult, Place, Report, Result, Verdict

SOURCE = """OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
h q[0];
cx q[0], q[1];
assert-eq q { 1, 0, 0, 1 }
"""


def assertion(verdict="pass", **changes):
    observed = changes.pop("observed", {"pass": 0.95, "fail": 0.25}.get(verdict, 0.88))
    fields = {
        "number": 1,
        "file": "bell.qasm",
        "line": 6,
        "text": "assert-eq q { 1, 0, 0, 1 }",
        "kind": "eq",
        "verdict": verdict,
        "reason": f"It is a {verdict}.",
        "p_value": 1e-30 if verdict == "fail" else 0.5,
        "shots": 4000,
        "observed": observed,
        "bound": 0.9,
        "floor": 0.9,
        "margin": None if observed is None else observed - 0.9,
    }
    return AssertionResult(**fields | changes)


def place(line, **changes):
    return Place(**{"file": "bell.qasm", "line": line, "why": "it fits"} | changes)


def result(*assertions, program="bell.qasm", backend="aer", **changes):
    fields = {
        "verdict": Verdict.worst(a.verdict for a in assertions),
        "assertions": assertions,
        "shots": 4000,
        "program_id": "one",
    }
    return Result(program=program, backend=backend, **fields | changes)


def broken(program="bell.qasm", backend="aer", message="The device is offline."):
    return Result(program=program, backend=backend, verdict="error", message=message)


def stored_run(root, results, *, source=SOURCE, day=0, **options):
    """Return a finished run in `root`, and its report."""
    programs = list(dict.fromkeys(r.program for r in results))
    entries = [
        PairEntry(
            program=r.program,
            backend=r.backend,
            folder=f"{programs.index(r.program)}/{number}",
            options=RunOptions(**options),
        )
        for number, r in enumerate(results)
    ]
    created = datetime(2026, 3, 1, 2, tzinfo=UTC) + timedelta(days=day)
    run = Run(root, Manifest(id=f"run{day}", created=created, versions={}, pairs=entries))
    write_model(root / "run.json", run.manifest)
    for pair in run.pairs:
        write_text(pair.program_path, source)
    write_model(run.report_path, Report.of(results))
    return run, Report.of(results)
