"""Judging one slice on its own."""

from qassay.circuits.model import Counts
from qassay.configs.calibration import Calibration
from qassay.configs.options import Thresholds
from qassay.methods.judging import conclude, judge
from qassay.slicing.slices import Slice
from qassay.verdicts.results import Result, Verdict


def check_slice(
    found: Slice,
    counts: Counts,
    calibration: Calibration,
    *,
    thresholds: Thresholds | None = None,
    number: int | None = None,
) -> Result:
    """Return the verdict on a slice's assertions, given counts from a run of it as written.

    Args:
        counts: Shots per outcome, whose bit i is the slice's classical bit i.
        thresholds: By default, those that the slice was cut for.
    """
    thresholds = thresholds or found.thresholds
    judged = judge(found.experiment(), counts, calibration, thresholds, slice_number=number)
    assertions = tuple(item.result for item in conclude(judged))
    return Result(
        program=found.program,
        backend="",
        verdict=Verdict.worst(assertion.verdict for assertion in assertions),
        slices=1,
        assertions=assertions,
        shots=sum(counts.values()),
    )
