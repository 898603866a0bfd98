"""Wrapping Qiskit's public methods for a while, so that each leaves a step in a circuit's trail."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial, wraps
from sys import _getframe
from typing import Any

from qiskit.circuit import ControlFlowOp, Instruction, InstructionSet, QuantumCircuit

from qassay.api.call_stacks import NO_STACK, callers_for, forget_frames, innermost, stack_of
from qassay.api.trails import Composed, derive, length_of, slice_of, start_trail, trail_of, trails
from qassay.circuits.gates import qiskit_gates

__tracebackhide__ = True

Method = Callable[..., Any]

# These add their gates through other methods, from within Qiskit.
_DELEGATING = "mcx mcp mcrx mcry mcrz ms rv pauli unitary prepare_state initialize measure_all"

_lock, _undo = threading.Lock(), ExitStack()
_blocks_open = 0


@contextmanager
def record_lines() -> Iterator[None]:
    """Within the block, note the lines of your own code that add each gate to a Qiskit circuit.

    A failure then points at them, also if the circuit is verified after the block. The circuits
    themselves do not change. Under pytest, this is on already.

    Examples:
        >>> from qassay import assert_eq, verify
        >>> with record_lines():
        ...     circuit = QuantumCircuit(1)
        ...     _ = circuit.x(0)
        >>> assert_eq(circuit, "0")
        >>> verify(circuit).assertions[0].places[0].code
        '_ = circuit.x(0)'
    """
    global _blocks_open
    with _lock:
        if not _blocks_open:
            _wrap_methods()
        _blocks_open += 1
    try:
        yield
    finally:
        with _lock:
            _blocks_open -= 1
            if not _blocks_open:
                _undo.close()


def recording_for(circuit: object) -> AbstractContextManager[None]:
    """Record while qassay copies a recorded circuit, or asks its gates for their definitions."""
    return record_lines() if id(circuit) in trails else nullcontext()


def _wrap_methods() -> None:
    gates = {*qiskit_gates(), "barrier"} - {"global_phase"}
    reversing = partial(_deriving, is_reversed=True)
    of_circuits: dict[str, Callable[[Method], Method]] = {
        **dict.fromkeys(gates, _adding),
        **dict.fromkeys(_DELEGATING.split(), _delegating),
        **dict.fromkeys(["if_test", "switch", "for_loop", "while_loop", "box"], _opening),
        **dict.fromkeys(["copy", "__deepcopy__"], _copying),
        **dict.fromkeys(["to_gate", "to_instruction"], partial(_deriving, is_shown=False)),
        **dict.fromkeys(["inverse", "reverse_ops"], reversing),
        "reverse_bits": _deriving,
        "append": _appending,
        "compose": _composing,
        "tensor": _tensoring,
        "add_var": _storing,
    }
    of_gates = {"inverse": reversing, "reverse_ops": reversing}
    for kind, wrappers in (QuantumCircuit, of_circuits), (Instruction, of_gates):
        for name in wrappers.keys() & vars(kind):
            plain = vars(kind)[name]
            _undo.callback(setattr, kind, name, plain)
            setattr(kind, name, wraps(plain)(wrappers[name](plain)))
    # The latest frames are held, with their variables, but never past a collection.
    gc.callbacks.append(forget_frames)
    _undo.callback(gc.callbacks.remove, forget_frames)
    _undo.callback(forget_frames)


def _adding(plain: Method, depth: int = 1) -> Method:
    """Wrap a method that adds gates. This runs for each gate, so its usual path is spelt out."""

    def recorded(*args: Any, **options: Any) -> Any:
        added = plain(*args, **options) if options else plain(*args)
        circuit, frame = args[0], _getframe(depth)
        trail, length = trails.get(id(circuit)), length_of(circuit)
        if trail and length == trail.length + 1:
            new = slice_of(circuit, -1)
        elif not isinstance(added, InstructionSet):  # A barrier within a block.
            trail, new = trail_of(circuit), added
        elif trail and length == trail.in_block:  # The circuit itself does not grow yet.
            new = [*added]
        else:
            start = length - len(added)
            trail, new = trail_of(circuit, start), slice_of(circuit, slice(start, None))
        callers = innermost.get(frame) or callers_for(frame)
        trail.run += new, frame.f_code, frame.f_lasti, callers
        trail.length = length
        return added

    return recorded


def _delegating(plain: Method) -> Method:
    """Wrap a method whose one step is to stand for those that the methods which it calls leave."""

    def recorded(self: QuantumCircuit, *args: Any, **options: Any) -> Any:
        trail = trail_of(self)
        before, length, in_block = trail.steps(), trail.length, trail.in_block
        added = plain(self, *args, **options)
        new = slice_of(self, slice(length, None))
        if new or isinstance(added, InstructionSet):  # Within a block, the circuit does not grow.
            step = [new or [*added], *stack_of(_getframe(1))]
            start_trail(self, before, step, length_of(self)).in_block = in_block
        return added

    return recorded


def _appending(plain: Method) -> Method:
    adding = _adding(plain, depth=2)

    def recorded(self: QuantumCircuit, instruction: Any, *args: Any, **options: Any) -> Any:
        caller = _getframe(1)
        if caller.f_back and caller.f_back.f_code is adding.__code__:  # Such as `measure`.
            return plain(self, instruction, *args, **options)
        is_closing = caller.f_code.co_name == "__exit__" and "qiskit" in caller.f_code.co_filename
        if not (is_closing or isinstance(instruction, ControlFlowOp)):
            return adding(self, instruction, *args, **options)
        trail = trail_of(self)
        added = plain(self, instruction, *args, **options)
        trail.length = length_of(self)
        if is_closing:  # Its head and its gates are in the trail already.
            return added
        trail.run += None, *(stack := stack_of(caller))
        for block in instruction.blocks:
            part = Composed(trail_of(block).steps(), block.qubits, added[0].qubits)
            trail.run += part, *stack
        return added

    return recorded


def _opening(plain: Method) -> Method:
    def recorded(self: QuantumCircuit, *args: Any, **options: Any) -> Any:
        if not isinstance(opened := plain(self, *args, **options), InstructionSet):
            trail = trail_of(self)
            trail.run += None, *stack_of(_getframe(1))
            trail.in_block = length_of(self)
        return opened

    return recorded


def _storing(plain: Method) -> Method:
    def recorded(self: QuantumCircuit, *args: Any, **options: Any) -> Any:
        trail, variable = trail_of(self), plain(self, *args, **options)
        trail.length = length_of(self)
        return variable

    return recorded


def _copying(plain: Method) -> Method:
    def recorded(self: QuantumCircuit, *args: Any, **options: Any) -> Any:
        made = plain(self, *args, **options)
        if trail := trails.get(id(self)):
            start_trail(made, trail.steps(), [], trail.length)
        return made

    return recorded


def _deriving(plain: Method, *, is_reversed: bool = False, is_shown: bool = True) -> Method:
    def recorded(self: Any, *args: Any, **options: Any) -> Any:
        made = plain(self, *args, **options)
        if isinstance(self, Instruction) and made.name in (self.name, "annotated"):
            return made  # It has no new definition.
        source, target = (getattr(side, "definition", side) for side in (self, made))
        if target is not None:
            stack = stack_of(_getframe(1)) if is_shown else NO_STACK
            derive(source, target, stack, is_reversed=is_reversed)
        return made

    return recorded


def _composing(plain: Method) -> Method:
    def recorded(
        self: QuantumCircuit,
        other: Any,
        qubits: Any = None,
        clbits: Any = None,
        front: bool = False,
        inplace: bool = False,
        wrap: bool = False,
        **options: Any,
    ) -> Any:
        trail, is_gate = trail_of(self), wrap or not isinstance(other, QuantumCircuit)
        before = trail.steps() if front or other is self else None
        if type(qubits) is list or hasattr(qubits, "__next__"):
            qubits = [*qubits]  # The caller may change it, or Qiskit may use it up.
        made = plain(self, other, qubits, clbits, front, inplace, wrap, **options)
        if is_gate and not front:  # It has called `append`.
            return made
        whole, stack = self if inplace else made, stack_of(_getframe(1))
        if is_gate:
            part = slice_of(whole, 0)
        else:
            theirs = before if other is self else trail_of(other).steps()
            part = Composed(theirs, other.qubits, whole.qubits, qubits)
        if front:
            rest = Composed(before, whole.qubits, whole.qubits)
            start_trail(whole, None, [part, *stack, rest, *NO_STACK], length_of(whole))
        else:
            trail = trails.get(id(whole)) or trail_of(whole)  # A copy has the steps so far.
            trail.run += part, *stack
            trail.length = length_of(whole)
        return made

    return recorded


def _tensoring(plain: Method) -> Method:
    def recorded(self: QuantumCircuit, other: QuantumCircuit, inplace: bool = False) -> Any:
        if not inplace:  # It calls `compose`.
            return plain(self, other)
        high, low = ((trail_of(side).steps(), side.qubits) for side in (self, other))
        plain(self, other, inplace)
        first = Composed(*low, self.qubits)
        second = Composed(*high, self.qubits[len(low[1]) :])
        stack = stack_of(_getframe(1))
        start_trail(self, None, [first, *stack, second, *stack], length_of(self))
        return None

    return recorded
