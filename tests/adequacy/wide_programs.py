"""Wide programs whose assertions hold, with one gate a line."""

import itertools

import numpy as np


def graph_state(side=10):
    """Return the gates of the graph state of a square grid."""
    gates = [f"h q[{k}];" for k in range(side**2)]
    gates += [f"cz q[{k}], q[{k + 1}];" for k in range(side**2) if (k + 1) % side]
    return gates + [f"cz q[{k}], q[{k + side}];" for k in range(side**2 - side)]


def asserting(gates, width, wanted=None):
    body = " ".join(wanted or gates)
    return "\n".join([f"qreg q[{width}];", *gates, f"assert-eq q {{ {body} }}\n"])


def trotter(width, steps=2):
    gates = []
    for _ in range(steps):
        gates += [f"rx(0.6) q[{k}];" for k in range(width)]
        pairs = (*range(0, width - 1, 2), *range(1, width - 1, 2))
        gates += [f"rzz(0.5) q[{k}], q[{k + 1}];" for k in pairs]
    return gates


def surface_code(distance, rounds):
    """Return a rotated surface code's memory. Each round's syndrome must equal the one before."""
    checks = []
    for row, column in itertools.product(range(-1, distance), repeat=2):
        is_x = (row + column) % 2 == 0
        steps = [(0, 0), (0, 1), (1, 0), (1, 1)] if is_x else [(0, 0), (1, 0), (0, 1), (1, 1)]
        corners = [(row + down, column + right) for down, right in steps]
        data = [
            r * distance + c if 0 <= min(r, c) <= max(r, c) < distance else None for r, c in corners
        ]
        on_edge = (row if is_x else column) in (-1, distance - 1)
        if data.count(None) == 0 or (data.count(None) == 2 and on_edge):
            checks.append((is_x, data))
    checks.sort(key=lambda check: check[0])
    count = len(checks)
    lines = [f"qreg d[{distance**2}];", f"qreg a[{count}];"]
    lines += [f"creg s{k}[{count}];" for k in range(rounds)]
    turns = [f"h a[{k}];" for k in range(count // 2, count)]
    for number in range(rounds):
        lines += turns
        for step, (k, (is_x, data)) in itertools.product(range(4), enumerate(checks)):
            pair = f"a[{k}]", f"d[{data[step]}]"
            lines += [f"cx {pair[not is_x]}, {pair[is_x]};"] * (data[step] is not None)
        lines += [*turns, f"measure a -> s{number};", "reset a;"]
        lines.append(
            f"assert s{number} == s{number - 1};"
            if number
            else f"assert s0 % {2 ** (count // 2)} == 0;"
        )
    return "\n".join(lines) + "\n"


def adder(bits, *, gates=False):
    """Return a ripple-carry adder with its contract, flat or with gates of its own."""
    bodies = {"maj": "cx {2}, {1};\ncx {2}, {0};\nccx {0}, {1}, {2};"}
    bodies["uma"] = "ccx {0}, {1}, {2};\ncx {2}, {0};\ncx {0}, {1};"
    lines = [f"gate {name} u, v, w {{\n{body.format(*'uvw')}\n}}" for name, body in bodies.items()]
    lines = [*lines * gates, f"qreg a[{bits}];", f"qreg b[{bits}];", "qreg c[1];", "qreg z[1];"]
    places = [(f"a[{k - 1}]" if k else "c[0]", f"b[{k}]", f"a[{k}]") for k in range(bits)]

    def call(name, qubits):
        return f"{name} {', '.join(qubits)};" if gates else bodies[name].format(*qubits)

    lines += ["forall a, b;", *(call("maj", qubits) for qubits in places)]
    lines += [f"cx a[{bits - 1}], z[0];", *(call("uma", qubits) for qubits in places[::-1])]
    claim = f"b + z * {2**bits} == old(a) + old(b) && a == old(a) && c == 0"
    return "\n".join([*lines, f"assert {claim};\n"])


def random_clifford(random, width, length):
    names = random.choice(["h", "h", "s", "x", "sx", "cx", "cx", "cz", "swap"], length)
    chosen = (random.choice(width, 1 + (name[0] == "c" or name == "swap"), False) for name in names)
    return [
        f"{n} {', '.join(f'q[{q}]' for q in np.ravel(on))};"
        for n, on in zip(names, chosen, strict=True)
    ]
