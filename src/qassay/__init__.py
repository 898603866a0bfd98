"""Assertions and mutation analysis for quantum programs on noisy devices.

The names in `__all__` are the public API. Each loads on first use, so that the command line
starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from qassay.imports import import_qiskit_on_a_lasting_thread

if TYPE_CHECKING:
    from qassay.api.adequacy import Diagnosis, Score, Suggestion, diagnose, score, suggest
    from qassay.api.assertions import assert_ent, assert_eq, assert_sup, forall
    from qassay.api.braket_circuits import as_qiskit
    from qassay.api.claims import assert_always, assert_expect, assert_phase, assert_prob
    from qassay.api.equivalence import verify_equivalent
    from qassay.api.export import to_qasm, without_assertions
    from qassay.api.function import verify_function
    from qassay.api.mutation import Mutation, mutate
    from qassay.api.recommendations import Recommendation, recommend
    from qassay.api.recording import record_lines
    from qassay.api.results import Verification
    from qassay.api.slices import PreparedSlice, check, prepare
    from qassay.api.studies import Survival, study
    from qassay.api.verification import verify
    from qassay.configs.calibration import Calibration, load_calibration
    from qassay.configs.options import Thresholds
    from qassay.errors import BackendError, InputError, QassayError
    from qassay.language.parser import load_program, parse_program
    from qassay.verdicts.results import AssertionResult, Report, Result, Verdict

__all__ = [
    "AssertionResult",
    "BackendError",
    "Calibration",
    "Diagnosis",
    "InputError",
    "Mutation",
    "PreparedSlice",
    "QassayError",
    "Recommendation",
    "Report",
    "Result",
    "Score",
    "Suggestion",
    "Survival",
    "Thresholds",
    "Verdict",
    "Verification",
    "as_qiskit",
    "assert_always",
    "assert_ent",
    "assert_eq",
    "assert_expect",
    "assert_phase",
    "assert_prob",
    "assert_sup",
    "check",
    "diagnose",
    "forall",
    "load_calibration",
    "load_program",
    "mutate",
    "parse_program",
    "prepare",
    "recommend",
    "record_lines",
    "score",
    "study",
    "suggest",
    "to_qasm",
    "verify",
    "verify_equivalent",
    "verify_function",
    "without_assertions",
]

_MODULES = {
    "qassay.api.adequacy": ("Diagnosis", "Score", "Suggestion", "diagnose", "score", "suggest"),
    "qassay.api.assertions": ("assert_ent", "assert_eq", "assert_sup", "forall"),
    "qassay.api.braket_circuits": ("as_qiskit",),
    "qassay.api.claims": ("assert_always", "assert_expect", "assert_phase", "assert_prob"),
    "qassay.api.equivalence": ("verify_equivalent",),
    "qassay.api.export": ("to_qasm", "without_assertions"),
    "qassay.api.function": ("verify_function",),
    "qassay.api.mutation": ("Mutation", "mutate"),
    "qassay.api.results": ("Verification",),
    "qassay.api.recommendations": ("Recommendation", "recommend"),
    "qassay.api.recording": ("record_lines",),
    "qassay.api.slices": ("PreparedSlice", "check", "prepare"),
    "qassay.api.studies": ("Survival", "study"),
    "qassay.api.verification": ("verify",),
    "qassay.configs.calibration": ("Calibration", "load_calibration"),
    "qassay.configs.options": ("Thresholds",),
    "qassay.errors": ("BackendError", "InputError", "QassayError"),
    "qassay.language.parser": ("load_program", "parse_program"),
    "qassay.verdicts.results": ("AssertionResult", "Report", "Result", "Verdict"),
}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return importlib.import_module("qassay.strategies")
    for module, names in _MODULES.items():
        if name in names:
            import_qiskit_on_a_lasting_thread()
            import qiskit  # noqa: F401 - Now, or a call from some thread might load it.

            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'qassay' has no attribute {name!r}")
