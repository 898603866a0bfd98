"""How likely each bug is before any evidence, which ranks the edits that undo them."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

from qassay.adequacy.gate_text import write_angle
from qassay.circuits.gates import GATES
from qassay.diagnosis.text_edits import FEW_OPERANDS, Edit, EditSites
from qassay.language.program import Program

# What an angle that was fitted freely weighs, against one that needed no choice.
_ROUND_ANGLE, _ODD_ANGLE, _SCALED_ANGLE = 0.15, 0.04, 0.5
# What a wrong gate weighs, even if the program has no other like the right one.
_ANY_GATE = 0.12
# What a stray gate weighs if it is all that a loop or a branch holds.
_WHOLE_BODY = 0.15
# What an index that is off by one weighs.
_NEXT_QUBIT = 0.3
# What a missing gate weighs if it would be the partner of one that has none.
_UNDOING = 0.08
# The same for a missing X or Z under a condition.
_CORRECTION = 0.1
# What an edit keeps of its weight if it leaves the program with no superposition at all.
_IDLING = 0.08
# What a second edit at the same place weighs.
_SECOND_EDIT = 0.1


class Prior:
    """Weighs the edits of one program."""

    def __init__(self, edits: EditSites) -> None:
        timeline = edits.timeline
        self._width, self._gap_before = len(timeline.qubits), edits.gap_before
        bodies = [op for m in timeline.monitors for op in m.requirement.quantity.reference_gates]
        self._operations = timeline.operations
        self._seen = Counter(
            _spelling(op.name, op.params) for op in (*timeline.operations, *bodies)
        )
        self._pairs = Counter((op.name.removesuffix("dg"), op.qubits) for op in timeline.operations)
        self._asserted = {(op.name, op.qubits) for op in bodies}
        self._used = Counter(op.name for op in (*timeline.operations, *bodies) if op.name in GATES)

    def weight(self, edit: Edit) -> float:
        """Return how likely the bug is that this edit undoes, against that of a stray gate.

        The fewer choices an edit makes, of a gate, of qubits or of angles, the likelier it is.
        Gates that the program and its assertions use are likelier than others.
        """
        site, form, weight = edit.site, edit.form, 1.0
        if form.kind == "two edits" or site.dropped:
            return self._double_weight(edit)
        if form.kind == "add":
            choices = min(len(site.gaps[0].operands), self._width)
            weight = self._usage(form.name) * choices ** -len(form.order)
            qubits = tuple(site.visits[0].qubits[k] for k in form.order)
            weight *= 3 if (form.name, qubits) in self._asserted else 1
            if self._pairs[form.name.removesuffix("dg"), qubits] % 2 and len(qubits) > 1:
                weight = max(weight, _UNDOING)
            if site.guard and form.name in ("x", "z"):
                weight = max(weight, _CORRECTION)
        elif form.kind == "replace":
            weight = self._usage(form.name) * 2 + _ANY_GATE
        elif form.kind == "operands" and max(form.order) == len(form.order):
            gap = self._gap_before.get(id(site.statement))
            weight = 1 / min(len(gap.operands) if gap else math.inf, self._width)
            qubits = site.visits[0].qubits
            if abs(qubits[-1] - qubits[form.order.index(len(form.order))]) == 1:
                weight = max(weight, _NEXT_QUBIT)
        elif form.kind == "remove" and site.statement and site.owner != site.statement.location:
            weight = _WHOLE_BODY
        weight *= _angles_weight(edit.angles)
        if site.statement and form.kind != "operands":
            weight *= self._oddness(edit)
        scaled = any(param and param.factor != 1 for param in form.params)
        return weight * (_SCALED_ANGLE if scaled else 1) * (0.5 if site.guard else 1)

    def fit(self, edit: Edit, index: int) -> float:
        """Return how many times likelier an added gate is for going on as its neighbours do."""
        site, form = edit.site, edit.form
        own = [site.visits[0].qubits[k] for k in form.order]
        beside = self._operations[max(index - 1, 0) : index], self._operations[index : index + 1]
        before, after = ([list(op.qubits) for op in s if op.name == form.name] for s in beside)
        if site.guard:
            joined = [
                [*op.qubits]
                for op in itertools.chain(*beside)
                if op.conditions == site.visits[0].conditions
            ]
            # Beside a gate on its qubit in the same branch, it would only make up for a wrong one.
            is_like = any(op.conditions and op.name == form.name for s in beside for op in s)
            return 0.1 if own in joined else 8.0 if joined else 3.0 if is_like else 1.0
        if own in (*before, *after):  # Nobody writes one gate twice in a row.
            return 0.2
        row = [*before, own, *after]
        strides = {b - a for pair in itertools.pairwise(row) for a, b in zip(*pair, strict=True)}
        is_ordered = len(row) == 3 and row in (sorted(row), sorted(row, reverse=True))
        is_even = bool(strides) and max(map(abs, strides)) <= (2 if len(strides) == 1 else 1)
        return float(1.5 ** (len(row) - 2) * (2 if is_ordered else 1) * (1.5 if is_even else 1))

    def _oddness(self, edit: Edit) -> float:
        """Return more than 1 for a change from a gate that is rare here to one that is common."""
        old, form = self._operations[edit.site.visits[0].index], edit.form
        others = self._seen[_spelling(old.name, old.params)] - len(edit.site.visits)
        new = self._seen[_spelling(form.name, form.values(edit.angles, old.params))]
        typical = new if form.name else self._seen.total() / len(self._seen) / 2
        return float(min(max((typical + 2) / (others + 2), 0.2), 5) ** 0.5)

    def _usage(self, name: str) -> float:
        return (self._used[name] + 0.5) / (self._used.total() + 12)

    def _double_weight(self, edit: Edit) -> float:
        site, form = edit.site, edit.form
        if form.kind == "operands":  # The same two calls, in the other order.
            return _SECOND_EDIT
        qubits = min(self._width, FEW_OPERANDS)
        gates = (gate for gate in (form, form.then) if gate and gate.name)
        weight = math.prod(self._usage(gate.name) * qubits ** -len(gate.order) for gate in gates)
        is_single = len(site.dropped) == 1 and not form.then
        return weight * _angles_weight(edit.angles) * (1.5 if is_single else _SECOND_EDIT)


def _spelling(name: str, params: Sequence[float]) -> tuple[object, ...]:
    return name, *(round(param, 5) for param in params)


def _angles_weight(angles: Sequence[float]) -> float:
    rounds = (re.fullmatch(r"0|-?(\d\*)?pi(/[2348])?", write_angle(angle)) for angle in angles)
    return math.prod(_ROUND_ANGLE if is_round else _ODD_ANGLE for is_round in rounds)


class InputGates:
    """The gates with which a program sets up the input of the code that it tests.

    They are one-qubit gates of the main file, on qubits that nothing else has touched: the `x`
    gates that open the program, and any that come before a call of one of its own gates.
    """

    def __init__(self, program: Program) -> None:
        operations = program.circuit.operations
        self._until: dict[int, int] = {}
        busy: set[int] = set()
        for index, op in enumerate(operations):
            called = len(op.origin) > 1 or op.origin[0].file != program.name
            if op.name != "barrier" and (called or len(op.qubits) > 1 or op.name not in GATES):
                self._until |= {q: index for q in op.qubits if called and q not in busy}
                busy.update(op.qubits)
        flips = (op.name == "x" and len(op.origin) == 1 for op in operations)
        # With no other code, these gates are what is tested.
        self._opening = sum(itertools.takewhile(bool, flips)) if busy else 0
        # The first gate on a qubit, if it makes a superposition.
        firsts = {
            op.qubits[0]: index
            for index, op in [*enumerate(operations)][::-1]
            if len(op.qubits) == 1
        }
        joined = {
            q: index
            for index, op in [*enumerate(operations)][::-1]
            if op.qubits[1:]
            for q in op.qubits
        }
        self._superposing = {
            index
            for q, index in firsts.items()
            if index < joined.get(q, -1)
            and operations[index].name in ("h", "ry", "rx", "sx", "u", "u3")
        }
        self.indices = {
            index
            for index, op in enumerate(operations)
            if len(op.qubits) == 1 and index < max(self._opening, self._until.get(op.qubits[0], 0))
        }

    def share(self, indices: Sequence[int], kind: str) -> float:
        """Return less than 1 for an edit that would take the superposition out of a program.

        Most assertions hold of all zeros, so such an edit often works, and is seldom the repair.
        """
        is_idle = (
            kind in ("remove", "replace", "loop")
            and indices
            and self._superposing.issuperset(indices)
        )
        return _IDLING ** (len(indices) / len(self._superposing)) ** 2 if is_idle else 1.0

    def are_changed_by(self, edit: Edit, index: int | None = None) -> bool:
        """Return whether an edit, or an addition before operation `index`, changes the input."""
        site, form = edit.site, edit.form
        if site.statement:
            return all(visit.index in self.indices for visit in site.visits)
        if index is None or len(form.order) > 1:
            return False
        if form.name == "x" and 0 < self._opening >= index:
            return True
        return index <= self._until.get(site.visits[0].qubits[form.order[0]], -1)
