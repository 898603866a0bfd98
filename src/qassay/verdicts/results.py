"""Verdicts, and the report that gathers them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from qassay.costs import Cost
from qassay.errors import ExitStatus, QassayError
from qassay.verdicts.answer import answer_of
from qassay.wording import at_point


class Verdict(StrEnum):
    """What the evidence supports. `ERROR` means that the work could not be done."""

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """Return the verdict that stands for several. Nothing at all is inconclusive."""
        order = [cls.FAIL, cls.ERROR, cls.INCONCLUSIVE, cls.PASS]
        return min(verdicts, key=order.index, default=cls.INCONCLUSIVE)


class QubitResult(BaseModel, frozen=True):
    """What a test and its controls found of one qubit.

    Attributes:
        device_qubit: The device's number of the qubit that it was read from.
        loss: How often the program itself makes it read wrongly, with its interval.
        noise: How often the device does.
    """

    name: str
    device_qubit: int
    loss: float
    loss_low: float
    loss_high: float
    noise: float


class Place(BaseModel, frozen=True):
    """A line of the user's own code, in OpenQASM or in Python, that may hold the bug.

    Attributes:
        why: The evidence, in words that can follow the line, such as `remove x q[7]`.
        code: The line's text.
        also_lines: For a missing gate, the first and the last line at which it does the same.
        changes_input: Whether the line sets up the test's input.
        tied: Whether the evidence fits it as well as it fits the place before it.
    """

    file: str
    line: int
    why: str
    code: str = ""
    also_lines: tuple[int, int] | None = None
    changes_input: bool = False
    tied: bool = False


class AssertionResult(BaseModel, frozen=True):
    """The verdict on one assertion, or on one call of an assertion inside a gate.

    Attributes:
        number: Its place among the program's assertions in order of execution, from 1.
        calls: Lines of the calls that led here, outermost first.
        reason: Why this verdict, in a sentence.
        p_value: Of the test for failure, before the correction for many assertions.
        expected: What a correct program would have shown, in words.
        seen: What the counts showed, in words.
        observed: The measured statistic, from 0 to 1.
        bound: The value of that statistic that separates right from wrong on this device.
        margin: How far `observed` is on the right side of `bound`; negative on the wrong side.
        floor: The share of shots that the calibration leaves free of faults.
        detectable_loss: For counts that pass, the smallest loss that they would have caught,
            however much better than its calibration the device is.
        fidelity: With measured noise, for `eq`: the program's, with the noise divided out. It
            lies between `fidelity_low` and `fidelity_high`.
        value: For a condition, its probability, and for an observable, its expectation value,
            both without noise. It lies between `value_low` and `value_high`.
        value_bound: The least and the most that the assertion allows it to be. An end may be open.
        value_range: The least and the most that it can be at all.
        qubits: With measured noise: what was found of each qubit that the test reads.
        suspect_qubits: For a failure, the qubits at fault, likeliest first.
        alike_qubits: Those on which a fault would give the same counts, if there are several.
        phases_checked: For `eq`, whether relative phases were tested.
        counterexample: After a `forall`, the smallest input found to fail, by register. For
            `equiv`, each qubit's state, such as `+i`, and each parameter's value.
        inputs_tried: After a `forall`, how many of the `inputs_possible` the verdict rests on.
        gates_seen: How many of the `gates_before` it are in its light cone, on `qubits_seen`.
        proved: Whether simulation shows that it holds, or None if it could not tell.
        decided_by: `simulation` where there are no counts, or where it overrules them.
        settled_by: Number of the assertion whose pass implies this one.
        last_held_line: For a failure, the line of the equality that clears all lines before it.
        places: For a failure, the few lines to look at, likeliest first.
        suspect_lines: All the program's lines that can have caused it, with those first.
        suspect_includes: The same for each included file.
        likeliest_repair: For a failure, a sentence that gives the one edit which most likely
            repairs it, where that is quick to find.
        written_at: For a circuit, the Python file and line that added the assertion.
        last_held_at: The same for `last_held_line`.
        suspect_code: For a circuit, the places in Python of `suspect_lines`, each with its code.
    """

    number: int
    file: str
    line: int
    calls: tuple[int, ...] = ()
    text: str
    kind: str
    verdict: Verdict
    reason: str
    p_value: float | None = None
    shots: int = 0
    slice: int | None = None
    expected: str = ""
    seen: str = ""
    observed: float | None = None
    bound: float | None = None
    margin: float | None = None
    floor: float | None = None
    detectable_loss: float | None = None
    fidelity: float | None = None
    fidelity_low: float | None = None
    fidelity_high: float | None = None
    value: float | None = None
    value_low: float | None = None
    value_high: float | None = None
    value_bound: tuple[float | None, float | None] | None = None
    value_range: tuple[float, float] | None = None
    qubits: tuple[QubitResult, ...] = ()
    suspect_qubits: tuple[str, ...] = ()
    alike_qubits: tuple[str, ...] = ()
    phases_checked: bool | None = None
    counterexample: dict[str, int | float | str] | None = None
    inputs_tried: int | None = None
    inputs_possible: int | None = None
    gates_seen: int | None = None
    gates_before: int | None = None
    qubits_seen: int | None = None
    proved: bool | None = None
    decided_by: Literal["measurement", "simulation"] = "measurement"
    settled_by: int | None = None
    last_held_line: int | None = None
    places: tuple[Place, ...] = ()
    suspect_lines: tuple[int, ...] = ()
    suspect_includes: dict[str, tuple[int, ...]] = {}
    likeliest_repair: str | None = None
    written_at: str = Field("", exclude=True)
    last_held_at: str = Field("", exclude=True)
    suspect_code: tuple[tuple[str, str], ...] = Field((), exclude=True)

    @property
    def is_wrong(self) -> bool:
        """Whether it fails through the program, and not through a device or its compiler."""
        return self.verdict is Verdict.FAIL and not self.proved

    @property
    def at(self) -> str:
        """The file and line where the user wrote it."""
        return self.written_at or f"{self.file}:{self.line}"


class Result(BaseModel, frozen=True):
    """The verdict on one program on one backend.

    Attributes:
        parameters: The value of each of the program's inputs. A sweep has a result per point.
        program_id: Digest of the program's text, includes and parameters.
        shots: Over all slices.
        control_shots: Those of the control circuits, which come on top.
        noise: `measured` if any slice ran with controls.
        device_ratio: The controls' error over the error that the calibration predicts. It lies
            between `device_ratio_low` and `device_ratio_high`.
        device_failure: Says so if that ratio is above the run's limit. It is no fault of the
            program, so it changes the exit status and not `verdict`.
        reused_slices: How many took their counts from an earlier run. The oldest of those counts
            date from `reused_since`.
        cost: As estimated at submission.
        notes: What the reader should know besides, such as an assumed calibration.
        message: Why the verdict is `error`.
        cause: Whether that error lies in the input or in the backend.
    """

    program: str
    backend: str
    parameters: dict[str, float] = {}
    verdict: Verdict
    slices: int = 0
    assertions: tuple[AssertionResult, ...] = ()
    program_id: str = ""
    shots: int = 0
    control_shots: int = 0
    noise: Literal["measured", "calibrated"] = "calibrated"
    device_ratio: float | None = None
    device_ratio_low: float | None = None
    device_ratio_high: float | None = None
    device_failure: str | None = None
    reused_slices: int = 0
    reused_since: datetime | None = None
    cost: Cost = Cost()
    notes: tuple[str, ...] = ()
    message: str | None = None
    cause: Literal["input", "backend"] | None = None

    @classmethod
    def from_error(
        cls,
        program: str,
        backend: str,
        error: QassayError,
        parameters: Mapping[str, float] | None = None,
    ) -> "Result":
        """Return the result of work that could not be done."""
        return cls(
            program=program,
            backend=backend,
            parameters=dict(parameters or {}),
            verdict=Verdict.ERROR,
            message=str(error),
            cause="input" if error.status is ExitStatus.BAD_INPUT else "backend",
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def answer(self) -> str:
        """Whether the program is right, in one sentence."""
        return answer_of(self)

    @property
    def label(self) -> str:
        """The program's name, with the point of a sweep: `vqe.qasm [theta=0.1]`."""
        return at_point(self.program, self.parameters)

    @property
    def title(self) -> str:
        """The label with the backend: `bell.qasm on aer`."""
        return f"{self.label} on {self.backend}"

    @property
    def status(self) -> ExitStatus:
        """The exit status that this result calls for."""
        if self.verdict is Verdict.ERROR:
            return ExitStatus.BAD_INPUT if self.cause == "input" else ExitStatus.BACKEND_FAILED
        if self.device_failure:
            return ExitStatus.FAILED
        if self.verdict is Verdict.INCONCLUSIVE:
            return ExitStatus.INCONCLUSIVE
        return ExitStatus.OK if self.verdict is Verdict.PASS else ExitStatus.FAILED


class Report(BaseModel, frozen=True):
    """The results of a run, as printed by `--json` and stored in `report.json`."""

    format: Literal[1] = 1
    verdict: Verdict
    results: tuple[Result, ...]

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Report":
        """Return the report on `results`, with the verdict that matches its exit status."""
        gathered = tuple(results)
        status = ExitStatus.worst(result.status for result in gathered)
        verdict = Verdict.worst(result.verdict for result in gathered if result.status is status)
        verdict = Verdict.FAIL if status is ExitStatus.FAILED else verdict
        return cls(verdict=verdict, results=gathered)

    @property
    def status(self) -> ExitStatus:
        """The exit status that these results call for."""
        statuses = [result.status for result in self.results]
        return ExitStatus.worst(statuses or [ExitStatus.INCONCLUSIVE])
