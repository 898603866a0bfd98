"""Every name that version 0.1.0 exported or documented can still be imported."""

import pkgutil

import pytest

RELEASED = {
    "qassay": (
        "AssertionResult BackendError Calibration Diagnosis InputError QassayError Report "
        "Result Score Suggestion Thresholds Verdict Verification assert_ent assert_eq "
        "assert_sup diagnose load_calibration load_program parse_program score suggest "
        "to_qasm verify "
    ),
    "qassay.providers": (
        "Circuit Condition Cost Counts Device Executable JobStatus LocalProvider "
        "Operation Provider RefusedError Request ThrottledError TransientError "
        "UnusableResultsError "
    ),
    "qassay.providers.circuits": ("as_static compacted to_qiskit "),
    "qassay.providers.conformance": ("CHECKS ConformanceError run_check "),
    "qassay.mutation.engine": (
        "MEMORY_BYTES Judgement Refusal estimate_seconds find_duplicates judge_mutants "
        "output_is_dominant "
    ),
    "qassay.mutation.oracles": ("Draws.of "),
    "qassay.flows.campaign": ("campaign_flow "),
    "qassay.flows.study": ("study_flow "),
}


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_import(module):
    for name in RELEASED[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}") is not None
