"""What a run saw of an assertion, in the terms of its program."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from qassay.circuits.model import Counts, Operation
from qassay.language.program import UNDOING, Assertion, Program
from qassay.methods.probes import Choices
from qassay.methods.table import pins_state, probes_for
from qassay.verdicts.findings import JudgedCheck
from qassay.verdicts.results import Verdict


@dataclass(frozen=True)
class Measured:
    """What a run saw of one assertion.

    Attributes:
        counts: For an equality that was undone: by outcome on its targets, all zeros being right.
        floor: The share of shots that the calibration leaves free of faults.
        wrong: For a failure, the qubits that read wrongly, worst first. After an undoing, those
            need not be the ones at fault.
        counterexample: The input that showed a failure.
    """

    verdict: Verdict
    counts: Counts | None = None
    floor: float = 1.0
    wrong: tuple[int, ...] = ()
    counterexample: Mapping[str, int | float | str] = field(default_factory=dict)

    @property
    def input(self) -> dict[str, int]:
        """The values of the registers of a `forall` in the counterexample."""
        return {name: own for name, own in self.counterexample.items() if isinstance(own, int)}

    @classmethod
    def of(cls, program: Program, item: JudgedCheck) -> "Measured":
        result, qubits = item.result, program.qubit_numbers
        return cls(
            result.verdict,
            item.counts if pins_state(item.check) and item.counts else None,
            result.floor or 0.0,
            tuple(qubits[name] for name in result.suspect_qubits if name in qubits),
            result.counterexample or {},
        )


def undoing_of(program: Program, assertion: Assertion) -> list[Operation]:
    """Return the gates with which a run undoes an asserted state."""
    return [
        op for block in probes_for(program, assertion, Choices())[0].blocks for op in block.undo
    ]


def undoing_in(program: Program) -> list[Operation]:
    """Return the gates with which a step of a bisection undoes its reference, if this is one."""
    if not program.written or (start := program.text.find(UNDOING)) < 0:
        return []
    return [op for op in program.circuit.operations if op.origin[0].start > start]
