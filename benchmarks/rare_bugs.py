"""Whether bugs that show on one input in a million are found, with a true counterexample.

    python benchmarks/rare_bugs.py --bugs 200

Each is one gate with 24 controls, put into arithmetic at a seeded place. It flips a value, dirties
an ancilla or turns a phase. A plain simulator of bits, which shares nothing with qassay, tells on
which inputs it fires. Exits 1 if one passes, or if under 90% fail with such an input.
"""

import argparse
import random
import sys
import time
from collections import Counter

import numpy as np
from contract_circuits import CASES
from qiskit.circuit import AnnotatedOperation, ControlledGate

import qassay

CONTROLS, WORDS = 24, 2**16
WIDTHS = {
    "adder_ripple_c04 half": 32,
    "adder_ripple_v95 full": 32,
    "adder_ripple_r25": 32,
    "adder_modular_v17": 32,
    "synth_integer_comparator_2s": 32,
    "shift and add": 16,
    "multiplier_cumulative_h18": 14,
    "adder_qft_d00 fixed": 16,
    "measured adder": 32,
}
# Between their ends these hold no plain bits, so the bug goes before or after them.
NOT_CLASSICAL = ("adder_qft_d00 fixed", "measured adder")


def apply(operation, on, bits, enabled=-1):
    """Apply a gate that permutes basis states to words of bits."""
    if isinstance(operation, AnnotatedOperation):
        apply(operation.base_op, on[1:], bits, enabled & bits[on[0]])
    elif operation.name == "x":
        bits[on[0]] = bits[on[0]] ^ enabled
    elif operation.name == "rccx":
        bits[on[2]] = bits[on[2]] ^ enabled & bits[on[0]] & bits[on[1]]
    elif isinstance(operation, ControlledGate) and operation.base_gate.name == "x":
        count = operation.num_ctrl_qubits
        for place, qubit in enumerate(on[:count]):
            enabled = enabled & (bits[qubit] if operation.ctrl_state >> place & 1 else ~bits[qubit])
        for target in on[count:]:
            bits[target] = bits[target] ^ enabled
    else:
        body = operation.definition
        for item in body.data:
            apply(item.operation, [on[body.find_bit(q).index] for q in item.qubits], bits, enabled)


class Planted:
    """A case with one rare bug, which fires on at most one of four million random inputs."""

    def __init__(self, seed):
        draw = random.Random(seed)
        self.name, self.kind = (
            [*WIDTHS][seed % len(WIDTHS)],
            draw.choice(["value", "phase", "ancilla"]),
        )
        self.case = CASES[self.name](WIDTHS[self.name])
        circuit, names = self.case.circuit, self.case.function.__code__.co_varnames
        self.inputs = {r.name: list(r) for r in circuit.qregs if r.name in names}
        free = [qubit for register in self.inputs.values() for qubit in register]
        changed = self.case.function(**dict.fromkeys(self.inputs, 0))
        results = [qubit for r in circuit.qregs if r.name in changed for qubit in r]
        work = [qubit for qubit in circuit.qubits if qubit not in {*free, *results}]
        self.kind = "value" if self.kind == "ancilla" and not work else self.kind
        ends, words = (0, len(circuit.data)), np.random.default_rng(seed)
        while True:
            self.place = draw.choice(ends) if self.name in NOT_CLASSICAL else draw.randint(*ends)
            target = draw.choice(work if self.kind == "ancilla" else results)
            others = [q for q in circuit.qubits if q != target and q not in work]
            self.controls = draw.sample(others, CONTROLS)
            given = {name: draw.getrandbits(len(own)) for name, own in self.inputs.items()}
            bits = self.bits_at_the_bug(given)
            self.values = [bits[qubit] for qubit in self.controls]
            if self.name in NOT_CLASSICAL:  # A sum is uniform, so each control halves the inputs.
                break
            drawn = {qubit: words.integers(-(2**63), 2**63, WORDS) for qubit in free}
            if np.bitwise_count(self.fires(self.run_to_the_bug(drawn)).view(np.uint64)).sum() <= 1:
                break
        bug = circuit.copy_empty_like()
        zeros = [qubit for qubit, one in zip(self.controls, self.values, strict=True) if not one]
        bug.x(zeros)
        if self.kind == "phase":
            bug.mcp(draw.choice([np.pi, np.pi / 4, 0.05]), self.controls[1:], self.controls[0])
        else:
            bug.mcx(self.controls, target)
        bug.x(zeros)
        self.circuit = circuit.copy_empty_like()
        self.circuit.data = [*circuit.data[: self.place], *bug.data, *circuit.data[self.place :]]

    def run_to_the_bug(self, bits):
        bits = dict.fromkeys(self.case.circuit.qubits, 0) | bits
        for item in self.case.circuit.data[: self.place]:
            apply(item.operation, item.qubits, bits)
        return bits

    def bits_at_the_bug(self, given):
        is_after = self.name in NOT_CLASSICAL and self.place
        values = given | self.case.function(**given) if is_after else given
        registers = self.case.circuit.qregs
        bits = {q: -(values.get(r.name, 0) >> k & 1) for r in registers for k, q in enumerate(r)}
        return bits if is_after else self.run_to_the_bug(bits)

    def fires(self, bits):
        fired = -1
        for qubit, value in zip(self.controls, self.values, strict=True):
            fired = fired & ~(bits[qubit] ^ value)
        return fired

    def outcome(self):
        """Return `pass`, `inconclusive`, or whether it fails with a `true` or a `false` input."""
        found = qassay.verify_function(
            self.circuit, self.case.function, backend="aer:exact", search_seconds=0
        )
        examples = [item.counterexample for item in found.assertions if item.verdict == "fail"]
        if not examples:
            return str(found.verdict)
        return str(all(self.fires(self.bits_at_the_bug(own)) for own in examples)).lower()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bugs", type=int, default=200)
    bugs, counts, times = parser.parse_args().bugs, Counter(), []
    for seed in range(bugs):
        planted, start = Planted(seed), time.process_time()
        counts[outcome := planted.outcome()] += 1
        times.append(time.process_time() - start)
        print(f"{seed}: {planted.name}, {planted.kind}: {outcome}, {times[-1]:.1f} s", flush=True)
    print(f"{dict(counts)}; median {np.median(times):.1f} s, longest {max(times):.1f} s")
    return int(bool(counts["pass"] or counts["false"] or counts["true"] < 0.9 * bugs))


if __name__ == "__main__":
    sys.exit(main())
