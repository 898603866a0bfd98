"""Verifying a circuit against a Python function: its values, its phases and its ancillas at once.

The function becomes a contract on a copy of the circuit, which is then verified as any other.
"""

from collections.abc import Callable, Mapping
from typing import Any

from qiskit import QuantumCircuit, QuantumRegister

from qassay.api.export import without_assertions
from qassay.api.instruction import append_assertion, fields
from qassay.api.listing import NAME
from qassay.api.recording import recording_for
from qassay.api.results import Verification
from qassay.api.sources import takes_options
from qassay.api.specification import MAX_TABLE_BITS, Contract, Function, Specification
from qassay.api.tracing import (
    UntraceableError,
)
from qassay.api.verification import verify
from qassay.circuits.qasm import free_name
from qassay.errors import InputError
from qassay.language.conditions import Apply, Expression, Operand, written
from qassay.verdicts.results import AssertionResult, Result, Verdict


@takes_options()
def verify_function(
    circuit: QuantumCircuit,
    function: Callable[..., Mapping[str, Any]],
    *,
    phase: Function | None = None,
    where: Function | None = None,
    backend: Any = "aer",
    out: Any = None,
    parameters: Any = None,
    **options: Any,
) -> Verification:
    """Return whether a circuit does to every basis state what a function does to integers.

    Args:
        function: Its parameters name the registers that start in every basis state, and all other
            qubits start at 0. It returns those that change, by name. The rest must end as they
            began.
        phase: Returns an input's phase in radians, from some of the same parameters. Without it
            the phase must not depend on the input.
        where: Returns whether an input counts, from some of the same parameters.
        parameters: As for `verify`, like the other arguments.

    Examples:
        >>> from qiskit.synthesis import adder_ripple_c04
        >>> adder = adder_ripple_c04(8, kind="fixed")
        >>> str(verify_function(adder, lambda a, b: {"b": (a + b) % 2**8}).verdict)
        'pass'
        >>> _ = adder.cz(0, 1)
        >>> verify_function(adder, lambda a, b: {"b": (a + b) % 2**8}).assertions[1].counterexample
        {'a': 3, 'b': 0}
    """
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"Expected a Qiskit circuit, not a {type(circuit).__name__}.")
    with recording_for(circuit):
        circuit = _in_registers(circuit)
    places = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    registers = {r.name: Operand(r.name, tuple(map(places.__getitem__, r))) for r in circuit.qregs}
    meant = Specification.of(registers, function, phase, where)

    def verified(contract: Contract) -> Verification:
        with recording_for(circuit):
            annotated = _with_contract(circuit, registers, meant.inputs, contract)
        return verify(annotated, backend=backend, out=out, parameters=parameters, **options)

    try:
        found = verified(contract := meant.traced())
        examples = (item.counterexample for item in found.assertions if item.counterexample)
        meant.check(contract, [{name: int(own[name]) for name in meant.inputs} for own in examples])
    except UntraceableError as stop:
        if meant.bits > MAX_TABLE_BITS:
            return _undecided(str(stop), meant.bits, backend)
        return verified(meant.tabulated())
    return found


def _in_registers(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return a copy of a circuit without its assertions, and with each qubit in one register."""
    if circuit.layout is not None:
        raise InputError(
            "A circuit with a layout has lost its registers. Verify the one from before "
            "transpiling, and compare the two with verify_equivalent."
        )
    registers = [register for register in circuit.qregs if register.size]
    if len(held := {qubit for own in registers for qubit in own}) < sum(map(len, registers)):
        raise InputError("Two of the circuit's registers share a qubit.")
    if loose := [qubit for qubit in circuit.qubits if qubit not in held]:
        taken = {register.name for register in (*registers, *circuit.cregs)}
        registers.append(QuantumRegister(name=free_name("q", taken), bits=loose))
    made = QuantumCircuit(*registers, circuit.clbits, *circuit.cregs)
    return made.compose(without_assertions(circuit), circuit.qubits, circuit.clbits, copy=False)


def _with_contract(
    circuit: QuantumCircuit,
    registers: Mapping[str, Operand],
    inputs: Mapping[str, Operand],
    contract: Contract,
) -> QuantumCircuit:
    """Return a circuit with a `forall` in front of it, and a contract's assertions after it."""
    if contract.where == 0:
        raise InputError("`where` leaves out every input.")
    places = {name: f"{{{place}}}" for place, name in enumerate(registers)}

    def text(expression: Expression) -> str:
        return written(
            _in_openqasm(expression),
            lambda part: ("old({})" if part.source == "old" else "{}").format(places[part.name]),
        )

    ends = [
        f"{places[name]} == ({text(contract.values.get(name, inputs.get(name, 0)))})"
        for name in registers
    ]
    values = " && ".join(ends)
    phase = " + ".join(f"{w!r} * ({text(e)})" for e, w in contract.phase.items() if e and w) or "0"
    if contract.where != 1:
        values = f"!({text(contract.where)}) || ({values})"
        phase = f"{phase} where {text(contract.where)}"
    made, operands = (
        QuantumCircuit(*circuit.qregs, circuit.clbits, *circuit.cregs),
        [*registers.values()],
    )
    template = f"forall {', '.join(fields(len(inputs)))}"
    append_assertion(made, "forall", template, made.qubits, operands=[*inputs.values()])
    made.compose(circuit, inplace=True, copy=False)
    append_assertion(made, "assert_always", f"assert {values}", made.qubits, operands=operands)
    append_assertion(made, "assert_phase", f"assert-phase {phase}", made.qubits, operands=operands)
    return made


def _in_openqasm(expression: Expression) -> Expression:
    """Return Python's arithmetic so that it means the same in an assertion."""
    if not isinstance(expression, Apply):
        return expression
    op, args = expression.op, tuple(map(_in_openqasm, expression.args))
    if op == "/":  # There it rounds towards 0, and in a phase not at all.
        multiple = Apply("-", (args[0], Apply("%", args)))
        return Apply(">>", (Apply("/", (multiple, args[1])), 0))
    if op == "<<":  # There it keeps the width of its left side.
        return Apply("*", (args[0], Apply("**", (2, args[1]))))
    return Apply(op, args)


def _undecided(stop: str, bits: int, backend: str) -> Verification:
    reason = (
        f"The function cannot be traced, for it uses {stop}. And its 2^{bits} inputs are too many "
        f"to try each, past the limit of 2^{MAX_TABLE_BITS}. Write it with integer arithmetic, "
        "bitwise operators and comparisons, or verify a narrower circuit."
    )
    about: dict[str, Any] = {"number": 1, "file": NAME, "line": 1, "kind": "always"}
    item = AssertionResult(
        **about,
        text="verify_function",
        verdict=Verdict.INCONCLUSIVE,
        reason=reason,
        inputs_possible=2**bits,
    )
    result = Result(program=NAME, backend=backend, verdict=item.verdict, assertions=(item,))
    return Verification(result, "", None)
