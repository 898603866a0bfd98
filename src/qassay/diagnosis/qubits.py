"""From the bits of an equality's test to the qubits of the program.

The test undoes the asserted state, which spreads a fault: an X on one qubit of a graph state flips
its neighbours' bits and not its own, and a Z on any qubit of a GHZ state flips the same one bit.
So the wrong bits are explained by as few faults as possible, as a decoder would.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import median

from qassay.diagnosis.evidence import undoing_in, undoing_of
from qassay.errors import InputError
from qassay.language.program import Assertion, Program
from qassay.simulation.syndromes import Syndromes
from qassay.verdicts.results import QubitResult

_MAX_FAULTS = 20


class FaultyQubits:
    """The faults on single qubits that explain the wrong bits of an equality.

    Args:
        losses: How often each wrong bit is wrong, by the qubit that it was read from.
        edited: The qubits of the edit that repairs the program. A fault on them at any time counts.

    Attributes:
        faults: For each: the qubits on any of which it may lie, and the bits that it flips.
        reaching: The qubits on which some fault would flip a wrong bit.
        suspects: The qubits at fault, likeliest first.
        alike: Those on which the worst fault would give the same counts, if there are several.
    """

    def __init__(
        self,
        program: Program,
        assertion: Assertion,
        losses: Mapping[int, float],
        edited: Sequence[str] = (),
    ) -> None:
        known = [program.qubit_numbers[name] for name in edited if name in program.qubit_numbers]
        self._numbers, found = program.qubit_numbers, Syndromes()
        for qubit in assertion.targets:
            found.read(1 << qubit, {qubit: "Z"})
        with suppress(InputError):
            found.back(reversed(undoing_of(program, assertion)))
        found.back(reversed(undoing := undoing_in(program)))
        before = program.circuit.operations[: assertion.position - len(undoing)]
        self._at_end = {qubit: found.of(qubit) for qubit in assertion.targets}
        places: dict[int, dict[int, None]] = defaultdict(dict)
        for qubit, flips in self._at_end.items():
            for bits in flips:
                places[bits][qubit] = None
        for op in reversed(before if known else ()):
            found.back([op])
            for qubit in {*known}.intersection(op.qubits):
                for bits in found.of(qubit):
                    places[bits][qubit] = None

        def worth(bits: int) -> tuple[float, bool]:
            own = [losses[qubit] for qubit in _members(bits)]
            is_known = not places[bits].keys().isdisjoint(known)
            return len(own) * min(own) * (2 if is_known else 1), is_known

        self.reaching = {
            q for q, (x, _, z) in self._at_end.items() if (x | z) & sum(1 << b for b in losses)
        }
        self.faults: list[tuple[list[int], list[int]]] = []
        left = sum(1 << qubit for qubit in losses)
        while len(self.faults) < _MAX_FAULTS and (
            fits := [b for b in places if b and b & left == b]
        ):
            best = max(fits, key=worth)
            self.faults.append(([*places[best]], _members(best)))
            left ^= best
        each = (qubits for qubits, _ in self.faults)
        unexplained = (qubit for qubit in losses if left >> qubit & 1)
        counted = [*(qubit for qubits in each for qubit in qubits), *unexplained]
        suspects = sorted(known, key=lambda qubit: qubit not in counted) or counted
        self.suspects = tuple(dict.fromkeys(program.qubit_names[qubit] for qubit in suspects))
        worst = next((sorted(qubits) for qubits, _ in self.faults[:1] if qubits[1:]), [])
        self.alike = tuple(program.qubit_names[qubit] for qubit in worst)

    def carried_back(self, bits: Sequence[QubitResult]) -> tuple[QubitResult, ...]:
        """Return what was measured of each bit as what it says of each qubit."""
        own = {self._numbers.get(bit.name): bit for bit in bits}
        if own.keys() != self._at_end.keys():
            return tuple(bits)
        ends = "loss", "loss_low", "loss_high"
        found = {q: own[q].model_dump(include={*ends, "noise"}) for q in self._at_end}
        for qubits, flipped in self.faults:
            least = min((own[qubit] for qubit in flipped), key=lambda bit: bit.loss)
            for qubit in flipped:
                found[qubit]["loss"] -= least.loss
                found[qubit]["loss_low"] -= least.loss_high
                found[qubit]["loss_high"] -= least.loss_low
            for qubit, name in ((q, name) for q in qubits if q in found for name in ends):
                found[qubit][name] += getattr(least, name) / len(qubits)
        # A bit that far more qubits can flip than is usual collects the noise of all of them.
        sources = defaultdict(list)
        for qubit, (x, _, z) in self._at_end.items():
            for bit in _members(x | z):
                sources[bit].append(qubit)
        usual, noise = median(map(len, sources.values())), median(bit.noise for bit in bits)
        for bit in (bit for bit in sources if len(sources[bit]) > 2 * usual):
            found[bit]["noise"] -= (excess := max(own[bit].noise - noise, 0))
            for qubit in sources[bit]:
                found[qubit]["noise"] += excess / len(sources[bit])
        shares = (
            {k: round(min(max(v, 0), 1), 4) for k, v in found[q].items()}
            for q in own
            if q is not None
        )
        return tuple(bit.model_copy(update=new) for bit, new in zip(bits, shares, strict=True))


def _members(bits: int) -> list[int]:
    return [place for place, digit in enumerate(bin(bits)[::-1]) if digit == "1"]
