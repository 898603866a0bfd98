"""How much of a device's limits a compiled circuit takes."""

from qassay.circuits.model import Circuit

_PER_FURTHER_BIT = (2400 / 300 - 1) / 59
"""IBM gives two points: a job holds 2,400 broadcasts of one bit, or about 300 of 60 bits."""


def gate_count(circuit: Circuit) -> int:
    """Return how many gates a circuit has. Measurements count, to be on the safe side."""
    return sum(op.name != "barrier" for op in circuit.operations)


def broadcasts(circuit: Circuit) -> float:
    """Return the control memory that a circuit's `if`s take, in broadcasts of one bit.

    A broadcast carries measured bits to the control logic. Testing the same bits again needs no
    other, until one of them is measured anew.
    """
    total = 0.0
    sent: set[frozenset[int]] = set()
    for op in circuit.operations:
        bits = frozenset(bit for condition in op.conditions for bit in condition.clbits)
        if bits and bits not in sent:
            sent.add(bits)
            total += 1 + _PER_FURTHER_BIT * (len(bits) - 1)
        if op.clbits:
            sent = {tested for tested in sent if tested.isdisjoint(op.clbits)}
    return total
