"""Backward light cones."""

from collections.abc import Iterable, Sequence

from qassay.circuits.model import Operation


def light_cone(
    operations: Sequence[Operation], *, qubits: Iterable[int] = (), clbits: Iterable[int] = ()
) -> list[int]:
    """Return, in order, the indices of the operations that can affect these wires at the end.

    The cone follows a condition back to the measurements that it reads, and ends at a reset.
    Barriers are never in it.

    Examples:
        >>> ops = [Operation("h", (0,)), Operation("x", (2,)), Operation("cx", (0, 1))]
        >>> light_cone(ops, qubits=[1])
        [0, 2]
    """
    live_qubits, live_clbits = set(qubits), set(clbits)
    cone = []
    for index in range(len(operations) - 1, -1, -1):
        op = operations[index]
        if op.name == "barrier" or (
            live_qubits.isdisjoint(op.qubits) and live_clbits.isdisjoint(op.clbits)
        ):
            continue
        cone.append(index)
        live_qubits.update(op.qubits)
        if op.conditions:
            live_clbits.update(bit for condition in op.conditions for bit in condition.clbits)
        elif op.name == "reset":
            live_qubits.difference_update(op.qubits)
        else:
            live_clbits.difference_update(op.clbits)
    return cone[::-1]
