"""The correct programs of planted_bugs.py, each written once in OpenQASM 3 and once in Python.

A family takes a size and a random generator, and returns a `Design`. Its texts have one statement
on each line. `<input>` stands where a check sets its input or says `forall`, and `<undo>` ends a
statement that uncomputes. Expected values come from theory or from Qiskit, and never from qassay.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import dedent

from qiskit import qasm2
from qiskit.quantum_info import SparsePauliOp, Statevector


@dataclass(frozen=True)
class Check:
    """The assertions of a program. `qasm` or `python` is None where that language lacks them."""

    kind: str
    qasm: str | None
    python: str | None
    qasm_input: str = ""
    python_input: str = ""
    call: str = "qassay.verify(qc, **options)"


@dataclass(frozen=True)
class Design:
    """A program in both languages, with the checks of which a case takes one.

    Attributes:
        constants: Declared at the top, in either language.
        definitions: The gates and subroutines that `main` calls.
        library: The functions that `script` calls.
        reference: The body of a function that builds `qc` of `n` qubits. No bug is planted in it.
    """

    constants: dict[str, float]
    definitions: str
    main: str
    library: str
    script: str
    checks: list[Check]
    reference: str = ""


@dataclass(frozen=True)
class Family:
    """A kind of program. Only Clifford families have `noisy_sizes`."""

    design: Callable[..., Design]
    sizes: range
    noisy_sizes: range | None


FAMILIES: dict[str, Family] = {}


def family(sizes, *, noisy=None):
    def register(design):
        FAMILIES[design.__name__] = Family(design, sizes, noisy)
        return design

    return register


def ones_of(value):
    return [bit for bit in range(value.bit_length()) if value >> bit & 1]


def as_set(numbers):
    return "{" + ", ".join(map(str, numbers)) + "}"


def loading(**values):
    """Return the statements, in both languages, that put these values into registers."""
    qasm = python = ""
    for name, value in values.items():
        qasm += f"for int i in {as_set(ones_of(value))} {{\n    x {name}[i];\n}}\n"
        python += f"for i in {ones_of(value)}:\n    qc.x({name}[i])\n"
    return qasm, python


def result(condition, **inputs):
    python = f'qassay.assert_always(qc, "{condition}")'
    return Check("result", f"//% assert {condition};", python, *loading(**inputs))


def probabilities(chances, *, always=None):
    qasm, python = [], []
    if always:
        qasm, python = [result(always).qasm], [result(always).python]
    for condition, chance in chances.items():
        qasm.append(f"//% assert-prob ({condition}) == {chance:.3f} +- 0.06;")
        python.append(f'qassay.assert_prob(qc, "{condition}", value={chance:.3f}, within=0.06)')
    return Check("probability", "\n".join(qasm), "\n".join(python))


def arithmetic(inputs, condition, function):
    """Return a `forall` contract, and the same as a Python function."""
    stated = result(condition)
    foralls = f"//% forall {inputs};", f"qassay.forall(qc, {inputs})"
    call = f"qassay.verify_function(qc, lambda {inputs}: {function}, **options)"
    return [
        Check("contract", stated.qasm, stated.python, *foralls),
        Check("function", None, "", call=call),
    ]


def built(reference, **constants):
    names = dict(constants)
    exec("from math import acos, pi, sqrt\nfrom qiskit import QuantumCircuit", names)
    exec(dedent(reference), names)
    return names["qc"]


def same_state(circuit, targets="q", **inputs):
    statements = qasm2.dumps(circuit).replace("q[", "ref[").splitlines()[2:]
    rows = [" ".join(statements[at : at + 5]) for at in range(0, len(statements), 5)]
    qasm = "\n".join([f"//% assert-eq {targets} {{", *(f"//%   {row}" for row in rows), "//% }"])
    python = f"qassay.assert_eq(qc, expected(), [{targets}])"
    return Check("reference", qasm, python, *loading(**inputs))


EQUIVALENT = Check(
    "equivalent", None, "", call="qassay.verify_equivalent(qc, expected(), **options)"
)


@family(range(4, 100), noisy=range(4, 20))
def ghz(n, random):
    reference = """
        qc = QuantumCircuit(n)
        qc.h(0)
        for k in range(1, n):
            qc.cx(k - 1, k)
    """
    stabilizers = Check(
        "stabilizers",
        """
        //% assert-expect X(q) == 1;
        for int i in [0:n - 2] {
            //% assert-expect Z(q[i])*Z(q[i + 1]) == 1;
        }
        //% assert alarm == 0;
        """,
        """
        qassay.assert_expect(qc, "X" * n, value=1, qubits=q)
        for i in range(n - 1):
            qassay.assert_expect(qc, "ZZ", value=1, qubits=[q[i], q[i + 1]])
        qassay.assert_always(qc, "alarm == 0")
        """,
    )
    return Design(
        {"n": n, "mid": n // 2 - 1},
        """
        gate bell a, b {
            h a;
            cx a, b;
        }

        gate compare a, b, out {
            cx a, out;
            cx b, out;
        }
        """,
        """
        qubit[n] q;
        qubit[1] flag;
        bit[1] alarm;

        // Grow from the middle, which halves the depth.
        bell q[mid], q[mid + 1];
        for int i in [mid:-1:1] {
            cx q[i], q[i - 1];
        }
        for int i in [mid + 1:n - 2] {
            cx q[i], q[i + 1];
        }

        // An echo, and a check that the two ends agree.
        for int i in [0:n - 1] {
            x q[i];
        }
        compare q[0], q[n - 1], flag[0];
        measure flag[0] -> alarm[0];
        """,
        """
        def cat_state(n):
            qc = QuantumCircuit(n, name="cat")
            mid = n // 2 - 1
            qc.h(mid)
            qc.cx(mid, mid + 1)
            for i in range(mid, 0, -1):
                qc.cx(i, i - 1)
            for i in range(mid + 1, n - 1):
                qc.cx(i, i + 1)
            return qc

        def echo(qc, q):
            for i in range(len(q)):
                qc.x(q[i])

        def compare():
            qc = QuantumCircuit(3, name="compare")
            qc.cx(0, 2)
            qc.cx(1, 2)
            return qc.to_gate()
        """,
        """
        q, flag = QuantumRegister(n, "q"), QuantumRegister(1, "flag")
        alarm = ClassicalRegister(1, "alarm")
        qc = QuantumCircuit(q, flag, alarm)
        qc.compose(cat_state(n), q, inplace=True)
        echo(qc, q)
        qc.append(compare(), [q[0], q[n - 1], flag[0]])
        qc.measure(flag[0], alarm[0])
        """,
        [
            stabilizers,
            probabilities({"q == 0": 0.5}, always=f"(q == 0 || q == 2**{n} - 1) && alarm == 0"),
            same_state(built(reference, n=n)),
        ],
        reference,
    )


@family(range(3, 51), noisy=range(3, 16))
def graph_state(n, random):
    reference = """
        qc = QuantumCircuit(2 * n)
        qc.h(range(2 * n))
        for k in range(n):
            qc.cz(k, n + k)
        for k in range(2 * n - 1):
            if k != n - 1:
                qc.cz(k, k + 1)
    """
    stabilizers = Check(
        "stabilizers",
        """
        //% assert-expect X(top[0])*Z(top[1])*Z(low[0]) == 1;
        //% assert-expect X(low[0])*Z(low[1])*Z(top[0]) == 1;
        for int i in [1:n - 2] {
            //% assert-expect Z(top[i - 1])*X(top[i])*Z(top[i + 1])*Z(low[i]) == 1;
            //% assert-expect Z(low[i - 1])*X(low[i])*Z(low[i + 1])*Z(top[i]) == 1;
        }
        //% assert-expect X(top[n - 1])*Z(top[n - 2])*Z(low[n - 1]) == 1;
        //% assert-expect X(low[n - 1])*Z(low[n - 2])*Z(top[n - 1]) == 1;
        """,
        """
        for i in range(n):
            for own, other in (top, low), (low, top):
                near = [other[i], *(own[k] for k in (i - 1, i + 1) if 0 <= k < n)]
                qassay.assert_expect(qc, "Z" * len(near) + "X", value=1, qubits=[own[i], *near])
        """,
    )
    return Design(
        {"n": n},
        """
        gate bond a, b {
            h b;
            cx a, b;
            h b;
        }
        """,
        """
        qubit[n] top;
        qubit[n] low;

        for int i in [0:n - 1] {
            h top[i];
            h low[i];
        }
        // The rails of the ladder in two layers, and then its rungs.
        for int i in [0:2:n - 2] {
            cz top[i], top[i + 1];
            cz low[i], low[i + 1];
        }
        for int i in [1:2:n - 2] {
            cz top[i], top[i + 1];
            cz low[i], low[i + 1];
        }
        for int i in [0:n - 1] {
            bond top[i], low[i];
        }
        """,
        """
        def rail(n):
            qc = QuantumCircuit(n, name="rail")
            for i in range(n):
                qc.h(i)
            for i in range(0, n - 1, 2):
                qc.cz(i, i + 1)
            for i in range(1, n - 1, 2):
                qc.cz(i, i + 1)
            return qc

        def bond(qc, a, b):
            qc.h(b)
            qc.cx(a, b)
            qc.h(b)

        def rungs(qc, top, low):
            for i in range(len(top)):
                bond(qc, top[i], low[i])
        """,
        """
        top, low = QuantumRegister(n, "top"), QuantumRegister(n, "low")
        qc = QuantumCircuit(top, low)
        qc.compose(rail(n), top, inplace=True)
        qc.append(rail(n).to_gate(), low)
        rungs(qc, top, low)
        """,
        [stabilizers, same_state(built(reference, n=n), "top, low")],
        reference,
    )


@family(range(5, 15))
def w_state(n, random):
    reference = """
        qc = QuantumCircuit(n)
        qc.x(0)
        for k in range(n - 1):
            qc.cry(2 * acos(sqrt(1 / (n - k))), k, k + 1)
            qc.cx(k + 1, k)
    """
    shares = {"q[0]": 1 / n, f"q[{n // 2}]": 1 / n, f"q[{n - 1}]": 1 / n}
    checks = [probabilities(shares, always="popcount(q) == 1"), same_state(built(reference, n=n))]
    if n <= 8:
        vector = ", ".join(str(int(k.bit_count() == 1)) for k in range(2**n))
        python = "qassay.assert_eq(qc, [int(k.bit_count() == 1) / sqrt(n) for k in range(2**n)])"
        checks.append(Check("amplitudes", f"//% assert-eq q {{ {vector} }}", python))
    return Design(
        {"n": n},
        """
        gate tilt(theta) a, b {
            ry(theta / 2) b;
            cx a, b;
            ry(-theta / 2) b;
            cx a, b;
        }

        gate share(theta) a, b {
            tilt(theta) a, b;
            cx b, a;
        }
        """,
        """
        qubit[n] q;

        x q[0];
        for int i in [0:n - 3] {
            share(2 * arccos(sqrt(1.0 / (n - i)))) q[i], q[i + 1];
        }
        // The last two share equally.
        ch q[n - 2], q[n - 1];
        cx q[n - 1], q[n - 2];
        """,
        """
        def tilt(theta):
            qc = QuantumCircuit(2, name="tilt")
            qc.ry(theta / 2, 1)
            qc.cx(0, 1)
            qc.ry(-theta / 2, 1)
            qc.cx(0, 1)
            return qc.to_gate()

        def spread(n):
            qc = QuantumCircuit(n, name="spread")
            for i in range(n - 2):
                theta = 2 * acos(sqrt(1 / (n - i)))
                qc.append(tilt(theta), [i, i + 1])
                qc.cx(i + 1, i)
            # The last two share equally.
            qc.ch(n - 2, n - 1)
            qc.cx(n - 1, n - 2)
            return qc
        """,
        """
        q = QuantumRegister(n, "q")
        qc = QuantumCircuit(q)
        qc.x(q[0])
        qc.compose(spread(n), q, inplace=True)
        """,
        checks,
        reference,
    )


@family(range(4, 100), noisy=range(4, 16))
def bernstein_vazirani(n, random):
    bits = sorted(random.sample(range(n), random.randint(2, min(n - 1, 14))))
    return Design(
        {"n": n},
        f"""
        def oracle(qubit[n] r, qubit out) {{
            for int i in {as_set(bits)} {{
                cx r[i], out;
            }}
        }}
        """,
        """
        qubit[n] q;
        qubit[1] anc;
        bit[n] c;

        x anc[0];
        h anc[0];
        for int i in [0:n - 1] {
            h q[i];
        }
        oracle(q, anc[0]);
        for int i in [0:n - 1] {
            h q[i];
        }
        h anc[0]; <undo>
        x anc[0]; <undo>
        for int i in [0:n - 1] {
            measure q[i] -> c[i];
        }
        """,
        """
        def hadamards(qc, q):
            for i in range(len(q)):
                qc.h(q[i])

        def minus():
            qc = QuantumCircuit(1, name="minus")
            qc.x(0)
            qc.h(0)
            return qc

        def oracle(n, secret):
            qc = QuantumCircuit(n + 1, name="oracle")
            for i in secret:
                qc.cx(i, n)
            return qc.to_gate()

        def read(qc, q, c):
            for i in range(len(q)):
                qc.measure(q[i], c[i])
        """,
        f"""
        q, anc = QuantumRegister(n, "q"), QuantumRegister(1, "anc")
        c = ClassicalRegister(n, "c")
        qc = QuantumCircuit(q, anc, c)
        qc.compose(minus(), [anc[0]], inplace=True)
        hadamards(qc, q)
        qc.append(oracle(n, {bits}), [*q, anc[0]])
        hadamards(qc, q)
        qc.compose(minus().inverse(), [anc[0]], inplace=True) <undo>
        read(qc, q, c)
        """,
        [result(f"c == {sum(1 << bit for bit in bits):#x} && anc == 0")],
    )


@family(range(3, 51), noisy=range(3, 16))
def hidden_shift(n, random):
    left, right = (sorted(random.sample(range(n), min(n - 1, 6))) for _ in range(2))
    first, second = (sum(1 << bit for bit in bits) for bits in (left, right))
    return Design(
        {"n": n},
        f"""
        def mix(qubit[n] l, qubit[n] r) {{
            for int i in [0:n - 1] {{
                h l[i];
                h r[i];
            }}
        }}

        def shift(qubit[n] l, qubit[n] r) {{
            for int i in {as_set(left)} {{
                x l[i];
            }}
            for int i in {as_set(right)} {{
                x r[i];
            }}
        }}
        """,
        """
        qubit[n] a;
        qubit[n] b;

        mix(a, b);
        shift(a, b);
        for int i in [0:n - 1] {
            cz a[i], b[i];
        }
        shift(a, b); <undo>
        mix(a, b); <undo>
        // The inner product is its own dual.
        for int i in [0:n - 1] {
            cz a[i], b[i];
        }
        mix(a, b);
        """,
        """
        def mix(qc, a, b):
            for i in range(len(a)):
                qc.h(a[i])
                qc.h(b[i])

        def shifted(n, left, right):
            qc = QuantumCircuit(2 * n, name="shift")
            for i in left:
                qc.x(i)
            for i in right:
                qc.x(n + i)
            return qc

        def inner_product(n):
            qc = QuantumCircuit(2 * n, name="product")
            for i in range(n):
                qc.cz(i, n + i)
            return qc.to_gate()
        """,
        f"""
        a, b = QuantumRegister(n, "a"), QuantumRegister(n, "b")
        qc = QuantumCircuit(a, b)
        shift = shifted(n, {left}, {right})
        mix(qc, a, b)
        qc.compose(shift, [*a, *b], inplace=True)
        qc.append(inner_product(n), [*a, *b])
        qc.compose(shift.inverse(), [*a, *b], inplace=True) <undo>
        mix(qc, a, b) <undo>
        qc.append(inner_product(n), [*a, *b])
        mix(qc, a, b)
        """,
        [result(f"a == {first:#x} && b == {second:#x}")],
    )


@family(range(5, 101), noisy=range(5, 13))
def pauli_rotation(n, random):
    """A quarter turn about X on the first half of the qubits times Y on the rest."""
    half = n // 2
    reference = """
        qc = QuantumCircuit(n)
        qc.h(range(half))
        qc.sx(range(half, n))
        for k in range(n - 1, 0, -1):
            qc.cx(k, k - 1)
        qc.s(0)
        for k in range(1, n):
            qc.cx(k, k - 1)
        qc.h(range(half))
        qc.sxdg(range(half, n))
    """
    stabilizers = Check(
        "stabilizers",
        f"""
        //% assert-expect Y(q[0])*X(q[1:{half - 1}])*Y(q[{half}:{n - 1}]) == -1;
        //% assert q == 0 || q == 2**{n} - 1;
        """,
        f"""
        qassay.assert_expect(qc, "Y" * (n - half) + "X" * (half - 1) + "Y", value=-1)
        qassay.assert_always(qc, "q == 0 || q == 2**{n} - 1")
        """,
    )
    return Design(
        {"n": n, "half": half},
        """
        gate to_y a {
            sdg a;
            h a;
        }

        gate from_y a {
            h a; <undo>
            s a; <undo>
        }
        """,
        """
        qubit[n] q;

        for int i in [0:half - 1] {
            h q[i];
        }
        for int i in [half:n - 1] {
            to_y q[i];
        }
        for int i in [0:n - 2] {
            cx q[i], q[i + 1];
        }
        rz(pi / 2) q[n - 1];
        for int i in [n - 2:-1:0] { <undo>
            cx q[i], q[i + 1];
        }
        for int i in [half:n - 1] { <undo>
            from_y q[i];
        }
        for int i in [0:half - 1] { <undo>
            h q[i];
        }
        """,
        """
        def basis_change(n, half):
            qc = QuantumCircuit(n, name="basis")
            for i in range(half):
                qc.h(i)
            for i in range(half, n):
                qc.sdg(i)
                qc.h(i)
            return qc

        def parity_phase(n, angle):
            qc = QuantumCircuit(n, name="parity")
            for i in range(n - 1):
                qc.cx(i, i + 1)
            qc.rz(angle, n - 1)
            for i in reversed(range(n - 1)): <undo>
                qc.cx(i, i + 1)
            return qc
        """,
        """
        q = QuantumRegister(n, "q")
        qc = QuantumCircuit(q)
        basis = basis_change(n, half)
        qc.compose(basis, q, inplace=True)
        qc.append(parity_phase(n, pi / 2).to_gate(), q)
        qc.compose(basis.inverse(), q, inplace=True) <undo>
        """,
        [stabilizers, same_state(built(reference, n=n, half=half)), EQUIVALENT],
        reference,
    )


CONTROLLED_PHASE = """
        gate turn(theta) a, b {
            p(theta / 2) a;
            cx a, b;
            p(-theta / 2) b;
            cx a, b;
            p(theta / 2) b;
        }
"""

FOURIER = """
        def fourier(n, swaps=True):
            qc = QuantumCircuit(n, name="fourier")
            for i in reversed(range(n)):
                qc.h(i)
                for j in range(i):
                    qc.cp(pi / 2 ** (i - j), j, i)
            if swaps:
                for i in range(n // 2):
                    qc.swap(i, n - 1 - i)
            return qc
"""


@family(range(5, 13))
def fourier_transform(n, random):
    value = random.randrange(1, 2**n, 2)
    transform = """
        qc = QuantumCircuit(n)
        for k in range(n // 2):
            qc.swap(k, n - 1 - k)
        for k in range(n):
            for j in range(k):
                qc.cp(pi / 2 ** (k - j), j, k)
            qc.h(k)
    """
    loaded = built(f"qc = QuantumCircuit({n}); qc.x({ones_of(value)})")
    in_qasm = same_state(loaded.compose(built(transform, n=n)), q=value)
    in_python = f"qassay.assert_eq(qc, Statevector.from_int({value}, 2**n).evolve(expected()))"
    each_qubit = Check(
        "amplitudes",
        f"""
        for int k in [0:n - 1] {{
            //% assert-eq q[k] {{ 1, exp(2im * pi * {value} / 2**(n - k)) }}
        }}
        """,
        f"""
        for k in range(n):
            turned = np.exp(2j * pi * {value} / 2 ** (n - k))
            qassay.assert_eq(qc, np.array([1, turned]) / sqrt(2), q[k])
        """,
        *loading(q=value),
    )
    return Design(
        {"n": n},
        CONTROLLED_PHASE,
        """
        qubit[n] q;
        <input>

        for int i in [n - 1:-1:1] {
            h q[i];
            for int j in [0:i - 1] {
                turn(pi / 2**(i - j)) q[j], q[i];
            }
        }
        h q[0];
        for int i in [0:n / 2 - 1] {
            swap q[i], q[n - 1 - i];
        }
        """,
        """
        def turn(qc, theta, a, b):
            qc.p(theta / 2, a)
            qc.cx(a, b)
            qc.p(-theta / 2, b)
            qc.cx(a, b)
            qc.p(theta / 2, b)

        def rotations(n):
            qc = QuantumCircuit(n, name="rotations")
            for i in reversed(range(n)):
                qc.h(i)
                for j in range(i):
                    turn(qc, pi / 2 ** (i - j), j, i)
            return qc

        def reverse(qc, q):
            for i in range(len(q) // 2):
                qc.swap(q[i], q[len(q) - 1 - i])
        """,
        """
        q = QuantumRegister(n, "q")
        qc = QuantumCircuit(q)
        <input>
        qc.append(rotations(n).to_gate(), q)
        reverse(qc, q)
        """,
        [
            each_qubit,
            Check("reference", in_qasm.qasm, None, *loading(q=value)),
            Check("amplitudes", None, in_python, *loading(q=value)),
            EQUIVALENT,
        ],
        transform,
    )


@family(range(4, 13))
def phase_estimation(n, random):
    value, offset = random.randrange(1, 2**n, 2), random.choice([0, 0.25])
    chance = (math.sin(math.pi / 4) / (2**n * math.sin(math.pi / 4 / 2**n))) ** 2
    return Design(
        {"n": n, "theta": 2 * math.pi * (value + offset) / 2**n},
        """
        def unfourier(qubit[n] r) {
            for int i in [0:n / 2 - 1] {
                swap r[i], r[n - 1 - i];
            }
            h r[0];
            for int i in [1:n - 1] {
                for int j in [0:i - 1] {
                    cp(-pi / 2**(i - j)) r[j], r[i];
                }
                h r[i];
            }
        }
        """,
        """
        qubit[n] q;
        qubit[1] eigen;
        bit[n] c;

        x eigen[0];
        for int i in [0:n - 1] {
            h q[i];
            cp(theta * 2**i) q[i], eigen[0];
        }
        unfourier(q);
        for int i in [0:n - 1] {
            measure q[i] -> c[i];
        }
        """,
        FOURIER
        + """
        def kick_back(qc, theta, q, target):
            for i in range(len(q)):
                qc.h(q[i])
                qc.cp(theta * 2**i, q[i], target)
        """,
        """
        q, eigen = QuantumRegister(n, "q"), QuantumRegister(1, "eigen")
        c = ClassicalRegister(n, "c")
        qc = QuantumCircuit(q, eigen, c)
        qc.x(eigen[0])
        kick_back(qc, theta, q, eigen[0])
        qc.append(fourier(n).inverse().to_gate(), q)
        qc.measure(q, c)
        """,
        [probabilities({f"c == {value}": chance}) if offset else result(f"c == {value}")],
    )


@family(range(5, 10))
def measured_fourier(n, random):
    value = random.randrange(1, 2**n, 2)
    return Design(
        {"n": n, "theta": 2 * math.pi * value / 2**n},
        """
        gate encode(phi) a {
            h a;
            p(phi) a;
        }
        """,
        """
        qubit[n] q;
        bit[n] c;

        for int i in [0:n - 1] {
            encode(theta * 2**(n - 1 - i)) q[i];
        }
        // Each outcome corrects the later qubits, and returns its own to 0.
        for int i in [0:n - 2] {
            h q[i];
            measure q[i] -> c[i];
            if (c[i]) {
                x q[i];
                for int j in [i + 1:n - 1] {
                    p(-pi / 2**(j - i)) q[j];
                }
            }
        }
        h q[n - 1];
        measure q[n - 1] -> c[n - 1];
        if (c[n - 1]) {
            x q[n - 1];
        }
        """,
        """
        def encode(n, theta):
            qc = QuantumCircuit(n, name="encode")
            for i in range(n):
                qc.h(i)
                qc.p(theta * 2 ** (n - 1 - i), i)
            return qc

        def read_phase(qc, q, c):
            # Each outcome corrects the later qubits, and returns its own to 0.
            for i in range(len(q)):
                qc.h(q[i])
                qc.measure(q[i], c[i])
                with qc.if_test((c[i], 1)):
                    qc.x(q[i])
                    for j in range(i + 1, len(q)):
                        qc.p(-pi / 2 ** (j - i), q[j])
        """,
        """
        q, c = QuantumRegister(n, "q"), ClassicalRegister(n, "c")
        qc = QuantumCircuit(q, c)
        qc.compose(encode(n, theta), q, inplace=True)
        read_phase(qc, q, c)
        """,
        [result(f"c == {value} && q == 0")],
    )


@family(range(3, 8))
def draper_adder(n, random):
    a, b = random.randrange(1, 2**n), random.randrange(1, 2**n)
    condition = f"b == (old(a) + old(b)) % {2**n} && a == old(a)"
    return Design(
        {"n": n},
        """
        def fourier(qubit[n] r) {
            for int i in [n - 1:-1:1] {
                h r[i];
                for int j in [0:i - 1] {
                    cp(pi / 2**(i - j)) r[j], r[i];
                }
            }
            h r[0];
        }
        """,
        """
        qubit[n] a;
        qubit[n] b;
        <input>

        fourier(b);
        for int i in [0:n - 1] {
            for int j in [0:i] {
                cp(pi / 2**(i - j)) a[j], b[i];
            }
        }
        h b[0]; <undo>
        for int i in [1:n - 1] { <undo>
            for int j in [0:i - 1] {
                cp(-pi / 2**(i - j)) b[j], b[i];
            }
            h b[i];
        }
        """,
        FOURIER
        + """
        def add_phases(qc, a, b):
            for i in range(len(b)):
                for j in range(i + 1):
                    qc.cp(pi / 2 ** (i - j), a[j], b[i])
        """,
        """
        a, b = QuantumRegister(n, "a"), QuantumRegister(n, "b")
        qc = QuantumCircuit(a, b)
        <input>
        transform = fourier(n, swaps=False).to_gate()
        qc.append(transform, b)
        add_phases(qc, a, b)
        qc.append(transform.inverse(), b) <undo>
        """,
        [
            result(f"b == {(a + b) % 2**n} && a == {a}", a=a, b=b),
            *arithmetic("a, b", condition, '{"b": (a + b) % 2**n}'),
        ],
    )


MAJORITY_GATE = """
        gate majority u, v, w {
            cx w, v;
            cx w, u;
            ccx u, v, w;
        }
"""

MAJORITY_FUNCTION = """
        def majority(qc, u, v, w):
            qc.cx(w, v)
            qc.cx(w, u)
            qc.ccx(u, v, w)
"""


@family(range(2, 33))
def cuccaro_adder(n, random):
    a, b = random.randrange(1, 2**n), random.randrange(1, 2**n)
    condition = f"b + (cout << {n}) == old(a) + old(b) && a == old(a) && cin == 0"
    return Design(
        {"n": n},
        MAJORITY_GATE
        + """
        gate unmajority u, v, w {
            ccx u, v, w; <undo>
            cx w, u; <undo>
            cx u, v; <undo>
        }
        """,
        """
        qubit[1] cin;
        qubit[n] a;
        qubit[n] b;
        qubit[1] cout;
        <input>

        majority cin[0], b[0], a[0];
        for int i in [1:n - 1] {
            majority a[i - 1], b[i], a[i];
        }
        cx a[n - 1], cout[0];
        for int i in [n - 1:-1:1] { <undo>
            unmajority a[i - 1], b[i], a[i];
        }
        unmajority cin[0], b[0], a[0]; <undo>
        """,
        MAJORITY_FUNCTION
        + """
        def unmajority(qc, u, v, w):
            qc.ccx(u, v, w) <undo>
            qc.cx(w, u) <undo>
            qc.cx(u, v) <undo>

        def adder(n):
            a, b = QuantumRegister(n, "a"), QuantumRegister(n, "b")
            cin, cout = QuantumRegister(1, "cin"), QuantumRegister(1, "cout")
            qc = QuantumCircuit(cin, a, b, cout, name="adder")
            majority(qc, cin[0], b[0], a[0])
            for i in range(1, n):
                majority(qc, a[i - 1], b[i], a[i])
            qc.cx(a[n - 1], cout[0])
            for i in reversed(range(1, n)): <undo>
                unmajority(qc, a[i - 1], b[i], a[i])
            unmajority(qc, cin[0], b[0], a[0]) <undo>
            return qc
        """,
        """
        a, b = QuantumRegister(n, "a"), QuantumRegister(n, "b")
        cin, cout = QuantumRegister(1, "cin"), QuantumRegister(1, "cout")
        qc = QuantumCircuit(cin, a, b, cout)
        <input>
        qc.compose(adder(n), [cin[0], *a, *b, cout[0]], inplace=True)
        """,
        [
            result(f"b + (cout << {n}) == {a + b} && a == {a} && cin == 0", a=a, b=b),
            *arithmetic("a, b", condition, '{"b": (a + b) % 2**n, "cout": (a + b) >> n}'),
        ],
    )


@family(range(2, 25))
def comparator(n, random):
    a, b = random.randrange(1, 2**n), random.randrange(1, 2**n)
    condition = "less == (old(a) < old(b)) && a == old(a) && b == old(b) && anc == 0"
    return Design(
        {"n": n},
        MAJORITY_GATE
        + """
        gate restore u, v, w {
            ccx u, v, w; <undo>
            cx w, u; <undo>
            cx w, v; <undo>
        }
        """,
        """
        qubit[n] a;
        qubit[n] b;
        qubit[1] anc;
        qubit[1] less;
        <input>

        // The sum of b and the complement of a carries if a < b.
        x a;
        majority anc[0], b[0], a[0];
        for int i in [1:n - 1] {
            majority a[i - 1], b[i], a[i];
        }
        cx a[n - 1], less[0];
        for int i in [n - 1:-1:1] { <undo>
            restore a[i - 1], b[i], a[i];
        }
        restore anc[0], b[0], a[0]; <undo>
        x a; <undo>
        """,
        MAJORITY_FUNCTION
        + """
        def carries(n):
            a, b, anc = QuantumRegister(n, "a"), QuantumRegister(n, "b"), QuantumRegister(1, "anc")
            qc = QuantumCircuit(a, b, anc, name="carries")
            majority(qc, anc[0], b[0], a[0])
            for i in range(1, n):
                majority(qc, a[i - 1], b[i], a[i])
            return qc.to_gate()

        def complement(qc, a):
            for i in range(len(a)):
                qc.x(a[i])
        """,
        """
        a, b = QuantumRegister(n, "a"), QuantumRegister(n, "b")
        anc, less = QuantumRegister(1, "anc"), QuantumRegister(1, "less")
        qc = QuantumCircuit(a, b, anc, less)
        <input>
        # The sum of b and the complement of a carries if a < b.
        complement(qc, a)
        qc.append(carries(n), [*a, *b, anc[0]])
        qc.cx(a[n - 1], less[0])
        qc.append(carries(n).inverse(), [*a, *b, anc[0]]) <undo>
        complement(qc, a) <undo>
        """,
        [
            result(f"less == {int(a < b)} && a == {a} && b == {b} && anc == 0", a=a, b=b),
            *arithmetic("a, b", condition, '{"less": a < b}'),
        ],
    )


@family(range(4, 41))
def incrementer(n, random):
    value = random.randrange(2 ** (n // 2)) << (n - n // 2) | 2 ** (n - n // 2) - 1
    condition = f"q == (old(q) + 1) % 2**{n} && carry == 0"
    return Design(
        {"n": n},
        "",
        """
        qubit[n] q;
        qubit[n - 2] carry;
        <input>

        // carry[i] says that the lowest i + 2 bits are all 1.
        ccx q[0], q[1], carry[0];
        for int i in [1:n - 3] {
            ccx carry[i - 1], q[i + 1], carry[i];
        }
        for int i in [n - 3:-1:1] { <undo>
            cx carry[i], q[i + 2];
            ccx carry[i - 1], q[i + 1], carry[i];
        }
        cx carry[0], q[2]; <undo>
        ccx q[0], q[1], carry[0]; <undo>
        cx q[0], q[1];
        x q[0];
        """,
        """
        def carries(qc, q, carry):
            # carry[i] says that the lowest i + 2 bits are all 1.
            qc.ccx(q[0], q[1], carry[0])
            for i in range(1, len(carry)):
                qc.ccx(carry[i - 1], q[i + 1], carry[i])

        def increment(n):
            q, carry = QuantumRegister(n, "q"), QuantumRegister(n - 2, "carry")
            qc = QuantumCircuit(q, carry, name="increment")
            carries(qc, q, carry)
            for i in range(n - 3, 0, -1): <undo>
                qc.cx(carry[i], q[i + 2])
                qc.ccx(carry[i - 1], q[i + 1], carry[i])
            qc.cx(carry[0], q[2]) <undo>
            qc.ccx(q[0], q[1], carry[0]) <undo>
            qc.cx(q[0], q[1])
            qc.x(q[0])
            return qc.to_gate()
        """,
        """
        q, carry = QuantumRegister(n, "q"), QuantumRegister(n - 2, "carry")
        qc = QuantumCircuit(q, carry)
        <input>
        qc.append(increment(n), [*q, *carry])
        """,
        [
            result(f"q == {(value + 1) % 2**n} && carry == 0", q=value),
            *arithmetic("q", condition, '{"q": (q + 1) % 2**n}'),
        ],
    )


@family(range(4, 7))
def grover(n, random):
    marked, rounds = random.randrange(1, 2**n - 1), n - 2
    zeros = ones_of(2**n - 1 - marked)
    chance = math.sin((2 * rounds + 1) * math.asin(2 ** (-n / 2))) ** 2
    return Design(
        {"n": n, "rounds": rounds},
        f"""
        def flip_ones(qubit[n] r, qubit[n - 2] work) {{
            ccx r[0], r[1], work[0];
            for int i in [1:n - 3] {{
                ccx work[i - 1], r[i + 1], work[i];
            }}
            cz work[n - 3], r[n - 1];
            for int i in [n - 3:-1:1] {{ <undo>
                ccx work[i - 1], r[i + 1], work[i];
            }}
            ccx r[0], r[1], work[0]; <undo>
        }}

        def mask(qubit[n] r) {{
            for int i in {as_set(zeros)} {{
                x r[i];
            }}
        }}
        """,
        """
        qubit[n] q;
        qubit[n - 2] anc;

        h q;
        for int k in [1:rounds] {
            mask(q);
            flip_ones(q, anc);
            mask(q); <undo>
            h q;
            x q;
            flip_ones(q, anc);
            x q; <undo>
            h q; <undo>
        }
        """,
        """
        def flip_ones(qc, q, anc):
            qc.ccx(q[0], q[1], anc[0])
            for i in range(1, len(anc)):
                qc.ccx(anc[i - 1], q[i + 1], anc[i])
            qc.cz(anc[-1], q[-1])
            for i in reversed(range(1, len(anc))): <undo>
                qc.ccx(anc[i - 1], q[i + 1], anc[i])
            qc.ccx(q[0], q[1], anc[0]) <undo>

        def oracle(q, anc, zeros):
            qc = QuantumCircuit(q, anc, name="oracle")
            for i in zeros:
                qc.x(q[i])
            flip_ones(qc, q, anc)
            for i in zeros: <undo>
                qc.x(q[i])
            return qc.to_gate()

        def diffuser(q, anc):
            qc = QuantumCircuit(q, anc, name="diffuser")
            qc.h(q)
            qc.x(q)
            flip_ones(qc, q, anc)
            qc.x(q) <undo>
            qc.h(q) <undo>
            return qc
        """,
        f"""
        q, anc = QuantumRegister(n, "q"), QuantumRegister(n - 2, "anc")
        qc = QuantumCircuit(q, anc)
        qc.h(q)
        for _ in range(rounds):
            qc.append(oracle(q, anc, {zeros}), [*q, *anc])
            qc.compose(diffuser(q, anc), [*q, *anc], inplace=True)
        """,
        [probabilities({f"q == {marked}": chance}, always="anc == 0")],
    )


@family(range(2, 25), noisy=range(2, 5))
def teleportation(n, random):
    """A state goes along `node` in n hops, and each measured qubit is returned to 0."""
    spent = result(f"node[0:{n - 1}] == 0 && link == 0")
    arrived = "//% assert-eq node[n] { 1, 1im }", 'qassay.assert_eq(qc, "r", node[n])'
    turned = (
        "//% assert-expect Y(node[n]) == 1;",
        'qassay.assert_expect(qc, "Y", value=1, qubits=node[n])',
    )
    return Design(
        {"n": n},
        """
        gate bell a, b {
            h a;
            cx a, b;
        }
        """,
        """
        qubit[n + 1] node;
        qubit[n] link;
        bit[n] mz;
        bit[n] mx;

        h node[0];
        s node[0];
        for int i in [0:n - 1] {
            bell link[i], node[i + 1];
            cx node[i], link[i];
            h node[i];
            measure node[i] -> mz[i];
            measure link[i] -> mx[i];
            if (mx[i]) {
                x node[i + 1];
                x link[i];
            }
            if (mz[i]) {
                z node[i + 1];
                x node[i];
            }
        }
        """,
        """
        def bell():
            qc = QuantumCircuit(2, name="bell")
            qc.h(0)
            qc.cx(0, 1)
            return qc

        def teleport(qc, source, helper, target, first, second):
            qc.append(bell().to_gate(), [helper, target])
            qc.compose(bell().inverse(), [source, helper], inplace=True)
            qc.measure(source, first)
            qc.measure(helper, second)
            with qc.if_test((second, 1)):
                qc.x(target)
                qc.x(helper)
            with qc.if_test((first, 1)):
                qc.z(target)
                qc.x(source)
        """,
        """
        node, link = QuantumRegister(n + 1, "node"), QuantumRegister(n, "link")
        mz, mx = ClassicalRegister(n, "mz"), ClassicalRegister(n, "mx")
        qc = QuantumCircuit(node, link, mz, mx)
        qc.h(node[0])
        qc.s(node[0])
        for i in range(n):
            teleport(qc, node[i], link[i], node[i + 1], mz[i], mx[i])
        """,
        [
            Check(kind, f"{qasm}\n{spent.qasm}", f"{python}\n{spent.python}")
            for kind, (qasm, python) in [("amplitudes", arrived), ("stabilizers", turned)]
        ],
    )


@family(range(3, 31), noisy=range(3, 7))
def repetition_code(n, random):
    errors = sorted(random.sample(range(1, n), min((n - 1) // 2, 8)))
    clean = result(f"data[1:{n - 1}] == 0 && anc == 0")
    return Design(
        {"n": n},
        """
        gate parity a, b, out {
            cx a, out;
            cx b, out;
        }
        """,
        f"""
        qubit[n] data;
        qubit[n - 1] anc;
        bit[n - 1] syndrome;

        h data[0];
        s data[0];
        for int i in [0:n - 2] {{
            cx data[i], data[i + 1];
        }}
        // The errors that the code must correct.
        for int i in {as_set(errors)} {{
            x data[i];
        }}
        for int i in [0:n - 2] {{
            parity data[i], data[i + 1], anc[i];
            measure anc[i] -> syndrome[i];
            if (syndrome[i]) {{
                x data[i + 1];
                x anc[i];
            }}
        }}
        for int i in [n - 2:-1:0] {{ <undo>
            cx data[i], data[i + 1];
        }}
        sdg data[0]; <undo>
        h data[0]; <undo>
        """,
        """
        def encoder(n):
            qc = QuantumCircuit(n, name="encode")
            for i in range(n - 1):
                qc.cx(i, i + 1)
            return qc

        def correct(qc, data, anc, syndrome):
            for i in range(len(anc)):
                qc.cx(data[i], anc[i])
                qc.cx(data[i + 1], anc[i])
                qc.measure(anc[i], syndrome[i])
                with qc.if_test((syndrome[i], 1)):
                    qc.x(data[i + 1])
                    qc.x(anc[i])
        """,
        f"""
        data, anc = QuantumRegister(n, "data"), QuantumRegister(n - 1, "anc")
        syndrome = ClassicalRegister(n - 1, "syndrome")
        qc = QuantumCircuit(data, anc, syndrome)
        qc.h(data[0])
        qc.s(data[0])
        qc.compose(encoder(n), data, inplace=True)
        # The errors that the code must correct.
        for i in {errors}:
            qc.x(data[i])
        correct(qc, data, anc, syndrome)
        qc.compose(encoder(n).inverse(), data, inplace=True) <undo>
        qc.sdg(data[0]) <undo>
        qc.h(data[0]) <undo>
        """,
        [
            result("data == 0 && anc == 0"),
            Check(
                "amplitudes",
                f"//% assert-eq data[0] {{ 1, 0 }}\n{clean.qasm}",
                f'qassay.assert_eq(qc, "0", data[0])\n{clean.python}',
            ),
        ],
    )


COUPLING_GATE = """
        gate couple(theta) a, b {
            cx a, b;
            rz(theta) b;
            cx a, b; <undo>
        }
"""

COUPLING_FUNCTION = """
        def couple(qc, theta, a, b):
            qc.cx(a, b)
            qc.rz(theta, b)
            qc.cx(a, b) <undo>
"""


def energy(circuit, terms):
    """Return a check of the sum of these Pauli terms, each a label and its qubits."""
    n = circuit.num_qubits
    sparse = [(label, qubits, 1) for label, qubits in terms]
    value = Statevector(circuit).expectation_value(SparsePauliOp.from_sparse_list(sparse, n)).real
    products = (
        "*".join(f"{letter}(q[{k}])" for letter, k in zip(*term, strict=True)) for term in terms
    )
    within = round(0.1 * math.sqrt(len(terms)), 2)
    return Check(
        "energy",
        f"//% assert-expect {' + '.join(products)} == {value:.3f} +- {within};",
        f"hamiltonian = SparsePauliOp.from_sparse_list({sparse}, n)\n"
        f"qassay.assert_expect(qc, hamiltonian, value={value:.3f}, within={within})",
    )


@family(range(5, 13))
def trotter(n, random):
    coupling, field = (round(random.uniform(0.4, 0.9), 2) for _ in range(2))
    constants = {"n": n, "steps": random.randint(2, 3), "coupling": coupling, "field": field}
    reference = """
        qc = QuantumCircuit(n)
        qc.x(range(0, n, 2))
        for _ in range(steps):
            qc.rx(field / 2, range(n))
            for k in range(n - 1):
                qc.rzz(coupling, k, k + 1)
            qc.rx(field / 2, range(n))
    """
    circuit = built(reference, **constants)
    terms = [("ZZ", [k, k + 1]) for k in range(n - 1)] + [("X", [k]) for k in range(n)]
    return Design(
        constants,
        COUPLING_GATE,
        """
        qubit[n] q;

        // A Neel state, and steps of second order under an Ising chain.
        for int i in [0:2:n - 1] {
            x q[i];
        }
        for int k in [1:steps] {
            for int i in [0:n - 1] {
                rx(field / 2) q[i];
            }
            for int i in [0:2:n - 2] {
                couple(coupling) q[i], q[i + 1];
            }
            for int i in [1:2:n - 2] {
                couple(coupling) q[i], q[i + 1];
            }
            for int i in [0:n - 1] {
                rx(field / 2) q[i];
            }
        }
        """,
        COUPLING_FUNCTION
        + """
        def neel(qc, q):
            for i in range(0, len(q), 2):
                qc.x(q[i])

        def ising_step(n, coupling, field):
            qc = QuantumCircuit(n, name="step")
            for i in range(n):
                qc.rx(field / 2, i)
            for i in range(0, n - 1, 2):
                couple(qc, coupling, i, i + 1)
            for i in range(1, n - 1, 2):
                couple(qc, coupling, i, i + 1)
            for i in range(n):
                qc.rx(field / 2, i)
            return qc
        """,
        """
        q = QuantumRegister(n, "q")
        qc = QuantumCircuit(q)
        neel(qc, q)
        for _ in range(steps):
            qc.compose(ising_step(n, coupling, field), q, inplace=True)
        """,
        [energy(circuit, terms), same_state(circuit), EQUIVALENT],
        reference,
    )


@family(range(5, 13))
def qaoa(n, random):
    """Two layers for the greatest cut of a ring with one chord."""
    angles = {name: round(random.uniform(0.5, 1.1), 2) for name in ("gamma1", "gamma2")}
    angles |= {name: -round(random.uniform(0.5, 1.1), 2) for name in ("beta1", "beta2")}
    constants = {"n": n, "far": random.randint(2, n - 2), **angles}
    reference = """
        qc = QuantumCircuit(n)
        qc.h(range(n))
        for gamma, beta in (gamma1, beta1), (gamma2, beta2):
            for edge in [(0, far), *((k, (k + 1) % n) for k in range(n))]:
                qc.rzz(gamma, *edge)
            qc.rx(beta, range(n))
    """
    circuit = built(reference, **constants)
    edges = [[0, constants["far"]], *([k, (k + 1) % n] for k in range(n))]
    layers = "".join(
        f"""
        for int i in [0:n - 2] {{
            couple(gamma{layer}) q[i], q[i + 1];
        }}
        couple(gamma{layer}) q[n - 1], q[0];
        couple(gamma{layer}) q[0], q[far];
        for int i in [0:n - 1] {{
            rx(beta{layer}) q[i];
        }}
        """
        for layer in (1, 2)
    )
    return Design(
        constants,
        COUPLING_GATE,
        """
        qubit[n] q;

        h q;
        """
        + layers,
        COUPLING_FUNCTION
        + """
        def cost_layer(n, far, gamma):
            qc = QuantumCircuit(n, name="cost")
            for i in range(n - 1):
                couple(qc, gamma, i, i + 1)
            couple(qc, gamma, n - 1, 0)
            couple(qc, gamma, 0, far)
            return qc.to_gate()

        def mixer(n, beta):
            qc = QuantumCircuit(n, name="mixer")
            for i in range(n):
                qc.rx(beta, i)
            return qc
        """,
        """
        q = QuantumRegister(n, "q")
        qc = QuantumCircuit(q)
        qc.h(q)
        for gamma, beta in (gamma1, beta1), (gamma2, beta2):
            qc.append(cost_layer(n, far, gamma), q)
            qc.compose(mixer(n, beta), q, inplace=True)
        """,
        [energy(circuit, [("ZZ", edge) for edge in edges]), same_state(circuit), EQUIVALENT],
        reference,
    )
