"""Laying probes out in one circuit."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qassay.circuits.cone import light_cone
from qassay.circuits.convert import invert
from qassay.circuits.model import Circuit, Operation, Register
from qassay.circuits.qasm import free_name
from qassay.configs.options import Thresholds
from qassay.language.program import Program
from qassay.methods.probes import Block, Probe
from qassay.methods.table import method_of
from qassay.slicing.implication import is_restorable
from qassay.slicing.slices import Slice, bit_names


def _unique_blocks(probes: Sequence[Probe]) -> list[Block]:
    return list(dict.fromkeys(block for probe in probes for block in probe.blocks))


def _in_order(program: Program, blocks: Sequence[Block], end: int = 0) -> Iterator[Operation | int]:
    """Yield the program's operations up to the last block or `end`, and blocks' indices."""
    done = 0
    for index in sorted(range(len(blocks)), key=lambda index: blocks[index].position):
        yield from program.circuit.operations[done : blocks[index].position]
        done = blocks[index].position
        yield index
    yield from program.circuit.operations[done:end]


def needs_whole_program(probe: Probe) -> bool:
    return probe.check.is_measured and method_of(probe.check).needs_whole_program


def disturbances(program: Program, probes: Sequence[Probe]) -> list[set[Block]]:
    """Return, for each probe, the other blocks whose measurement can reach its own."""
    blocks = _unique_blocks(probes)
    # Bit k of a wire's mask is set once block k has affected it. Classical bits are negative.
    masks: dict[int, int] = defaultdict(int)
    reaching = {}
    for item in _in_order(program, blocks):
        if isinstance(item, int):
            block = blocks[item]
            wires = (*block.qubits, *(-1 - bit for bit in block.stored))
            own = 0 if block.stored else 1 << item
        elif item.name == "barrier":
            continue
        else:
            bits = (*item.clbits, *(bit for case in item.conditions for bit in case.clbits))
            wires, own = (*item.qubits, *(-1 - bit for bit in bits)), 0
        mask = 0
        for wire in wires:
            mask |= masks[wire]
        if isinstance(item, int):
            reaching[blocks[item]] = {block for k, block in enumerate(blocks) if mask >> k & 1}
        if mask | own:
            masks.update(dict.fromkeys(wires, mask | own))
    return [set().union(*(reaching[block] for block in probe.blocks)) for probe in probes]


def overwrites_stored_bits(program: Program, probes: Sequence[Probe]) -> bool:
    """Return whether one slice for these probes would go on to change a bit that one reads."""
    end = max(probe.assertion.position for probe in probes)
    return any(
        block.stored[0] in op.clbits
        for block in _unique_blocks(probes)
        if block.stored
        for op in program.circuit.operations[block.position : end]
    )


def lay_out(
    program: Program, probes: Sequence[Probe], thresholds: Thresholds, *, trim: bool = True
) -> Slice:
    """Return the slice that runs `probes`. Any block that disturbs another must be restorable.

    Args:
        trim: Leave out the operations that cannot affect a test.
    """
    blocks = _unique_blocks(probes)
    first = program.circuit.num_clbits
    readings = [(block, qubit) for block in blocks for qubit in block.qubits]
    clbit = {reading: first + index for index, reading in enumerate(readings)}
    whole = [p for p in probes if p.blocks and (not trim or needs_whole_program(p))]
    untrimmed = max((probe.assertion.position for probe in whole), default=0)
    restored = set().union(*disturbances(program, probes))

    def measurements(block: Block) -> list[Operation]:
        return [Operation("measure", (q,), clbits=(clbit[block, q],)) for q in block.qubits]

    # A compiler must not cancel the program against its undoing, hence the barriers.
    operations: list[Operation] = []
    required: set[int] = set()
    last_blocks = []
    for item in _in_order(program, blocks, untrimmed):
        if not isinstance(item, int):
            if len(required) < untrimmed:
                required.add(len(operations))
            operations.append(item)
        elif (block := blocks[item]) in restored or _goes_on(program, block, untrimmed):
            fence = [Operation("barrier", block.qubits)] if block.undo else []
            redo = [*invert(block.undo), *fence] if block in restored else []
            operations += [*fence, *block.undo, *measurements(block), *redo]
        else:
            last_blocks.append((len(operations), block))

    # What follows a last block on its qubits serves no test, so the block can move to the end.
    placed = list(operations)
    for index, block in reversed(last_blocks):
        placed[index:index] = [replace(op, origin=()) for op in (*block.undo, *measurements(block))]
    read = [*clbit.values(), *(bit for block in blocks for bit in block.stored)]
    in_cone = {id(placed[index]) for index in light_cone(placed, clbits=read)}
    kept = [
        op
        for index, op in enumerate(operations)
        if index in required or id(op) in in_cone or op.name == "barrier"
    ]
    ending = [block for block in blocks if any(block is last for _, last in last_blocks)]
    if fenced := tuple(sorted(q for block in ending if block.undo for q in block.qubits)):
        kept.append(Operation("barrier", fenced))
    kept += [op for block in ending for op in block.undo]
    kept += [op for block in ending for op in measurements(block)]

    taken: set[str] = set()
    names = {
        (block, qubit): free_name(_test_name(program.qubit_names[qubit]), taken)
        for block, qubit in readings
    }
    circuit, own, moved = _renumber(program, kept, len(readings), taken)
    own_names = [name for register in own for name in bit_names(register)]
    checks = []
    for probe, reached in zip(probes, disturbances(program, probes), strict=True):
        block_of = {qubit: block for block in probe.blocks for qubit in block.qubits}
        bases = {
            next(p.check for p in probes if is_restorable(p) and block in p.blocks)
            for block in reached
        }
        # Measuring a state that is `slack` off leaves a mixture that is at most √2 times as far.
        changes = {
            "bits": (
                *(names[block_of[qubit], qubit] for qubit in probe.measured),
                *(own_names[moved[bit]] for bit in probe.stored),
            ),
            "rests_on": probe.check.rests_on or tuple(sorted(base.number for base in bases)),
            "slack": probe.check.slack + math.sqrt(2) * sum(base.allowed_angle for base in bases),
        }
        checks.append(probe.check.model_copy(update=changes))
    return Slice(
        program=program.name,
        assertion_count=len(program.assertions),
        thresholds=thresholds,
        checks=tuple(checks),
        circuit=circuit,
        registers=program.registers,
        classical_registers=(*own, *(Register(name, 1) for name in names.values())),
    )


def _goes_on(program: Program, block: Block, untrimmed: int) -> bool:
    later = program.circuit.operations[block.position : untrimmed]
    return any(op.name != "barrier" and not set(op.qubits).isdisjoint(block.qubits) for op in later)


def _test_name(qubit_name: str) -> str:
    return "test_" + qubit_name.replace("[", "").replace("]", "")


def _renumber(
    program: Program, operations: Sequence[Operation], num_tests: int, taken: set[str]
) -> tuple[Circuit, list[Register], dict[int, int]]:
    """Return the circuit without unused classical registers, the others, and each bit's place."""
    tested = {condition.clbits for op in operations for condition in op.conditions}
    used = {bit for op in operations for bit in op.clbits}.union(*tested)
    registers, old_bits, start = [], [], 0
    for register in program.classical_registers:
        bits = range(start, start := start + register.size)
        name = ("own_" if register.name.startswith("test_") else "") + register.name
        widths = {len(group) for group in tested if not set(group).isdisjoint(bits)}
        # OpenQASM 2 can only test a whole register, so one that is tested bit by bit is split.
        if widths == {1} and register.size > 1:
            old_bits += (live := [bit for bit in bits if bit in used])
            registers += [Register(free_name(f"{name}_{b - bits[0]}", taken), 1) for b in live]
        elif not used.isdisjoint(bits):
            old_bits += bits
            registers.append(Register(free_name(name, taken), register.size))
    new = {old: index for index, old in enumerate([*old_bits, *range(start, start + num_tests)])}
    active = {qubit for op in operations if op.name != "barrier" for qubit in op.qubits}
    renumbered = (
        Operation(
            op.name,
            tuple(qubit for qubit in op.qubits if qubit in active),
            op.params,
            tuple(new[bit] for bit in op.clbits),
            tuple(replace(c, clbits=tuple(new[bit] for bit in c.clbits)) for c in op.conditions),
        )
        for op in operations
    )
    kept = tuple(op for op in renumbered if op.qubits)
    return replace(program.circuit, num_clbits=len(new), operations=kept), registers, new
