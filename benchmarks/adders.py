"""Arithmetic circuits with their contracts, as lists of lines so that a gate can be changed."""

import math

HEAD = ["OPENQASM 2.0;", 'include "qelib1.inc";']


def text(lines):
    return "\n".join(lines) + "\n"


def ripple_gates(n):
    """Cuccaro's adder: b and its carry `cout` become a + b."""
    carries = ["anc[0]", *(f"a[{k}]" for k in range(n - 1))]
    up, down = [], []
    for k, c in enumerate(carries):
        a, b = f"a[{k}]", f"b[{k}]"
        up += [f"cx {a}, {b};", f"cx {a}, {c};", f"ccx {c}, {b}, {a};"]
        down[:0] = [f"ccx {c}, {b}, {a};", f"cx {a}, {c};", f"cx {c}, {b};"]
    return [*up, f"cx a[{n - 1}], cout[0];", *down]


def ripple(n, gates=None):
    registers = [f"qreg a[{n}];", f"qreg b[{n}];", "qreg anc[1];", "qreg cout[1];"]
    contract = f"assert b + (cout << {n}) == old(a) + old(b) && a == old(a) && anc == 0;"
    return text([*HEAD, *registers, "forall a, b;", *(gates or ripple_gates(n)), contract])


def single_gate_bugs(gates):
    """Yield the gates with one of them dropped, turned round, or short of a control."""
    for at, line in enumerate(gates):
        name, *qubits = line.rstrip(";").replace(",", "").split()
        turned = f"{name} {', '.join(reversed(qubits))};"
        uncontrolled = f"{name[1:]} {', '.join(qubits[1:])};"
        yield from (
            [*gates[:at], *other, *gates[at + 1 :]] for other in ([], [turned], [uncontrolled])
        )


def rarely_wrong_adder():
    """A 7-bit adder that flips the top bit of its sum for one input in 512."""
    controls = "a[0], a[1], a[2], a[3], a[6], b[0], b[2], b[3], b[4]"
    source = ripple(7, [f"ctrl(9) @ x {controls}, b[6];", *ripple_gates(7)])
    return source.replace("2.0", "3.0").replace("qelib1", "stdgates")


def rarely_dirty_ancilla(start):
    """Leave an ancilla at 1 where all 14 qubits of q are 1. `start` is what first happens to q."""
    work = ["cx q[0], w[0];", *(f"ccx w[{k}], q[{k + 1}], w[{k + 1}];" for k in range(13))]
    registers = ["qreg q[14];", "qreg w[14];", "qreg anc[1];"]
    bug = "cx w[13], anc[0];"
    return text([*HEAD, *registers, start, *work, bug, *work[::-1], "assert anc == 0;"])


def draper(n, scale=1.0, *, added_scale=None):
    """Draper's adder, in the Fourier basis. `scale` multiplies every angle."""

    def turn(k, j, factor):
        return f"cu1({math.pi / 2 ** (k - j) * factor!r})"

    forth, added, back = [], [], []
    for k in reversed(range(n)):
        below = range(k - 1, -1, -1)
        forth += [f"h b[{k}];", *(f"{turn(k, j, scale)} b[{j}], b[{k}];" for j in below)]
        back[:0] = [*(f"{turn(k, j, -scale)} b[{j}], b[{k}];" for j in below), f"h b[{k}];"]
        added += [f"{turn(k, j, added_scale or scale)} a[{j}], b[{k}];" for j in range(k + 1)]
    contract = f"assert b == (old(a) + old(b)) % {2**n} && a == old(a);"
    registers = [f"qreg a[{n}];", f"qreg b[{n}];"]
    return text([*HEAD, *registers, "forall a, b;", *forth, *added, *back, contract])


def multiplier(n):
    """Long multiplication into p, whose decision diagrams grow exponentially."""
    registers = [
        f"qreg {name}[{size}];" for name, size in zip("abwp", (n, n, n, 2 * n), strict=True)
    ]
    lines = [*HEAD, *registers, "qreg anc[1];", "forall a, b;"]
    for shift in range(n):
        row = [f"ccx a[{k}], b[{shift}], w[{k}];" for k in range(n)]
        added = text(ripple_gates(n)).replace("a[", "w[").replace("cout[0]", f"p[{shift + n}]")
        for k in range(n):
            added = added.replace(f"b[{k}]", f"p[{shift + k}]")
        lines += [*row, *added.splitlines(), *row]
    return text([*lines, "assert p == old(a) * old(b) && w == 0 && anc == 0;"])
