"""Writing a design of planted_programs.py as source files, in each of the forms that people keep.

The OpenQASM 2 and flat forms are unrolled here from the OpenQASM 3 text, without qassay, so that a
change to qassay never changes a case.
"""

import math
import re
from textwrap import dedent, indent

from qiskit import qasm2, transpile
from qiskit.circuit.tools import pi_check

UNDO = " <undo>"
MAIN, INCLUDE = "program.qasm", "gates.inc"
LIBRARY, TEST, REFERENCE = "library.py", "test_program.py", "reference.py"

DECLARATION = re.compile(r"(qubit|bit)\[(.+)\] (\w+);")
CALL = re.compile(r"(\w+)(?:\((.*)\))? ?(.*);")


def tidy(text):
    return re.sub(r"\n\s*\n", "\n\n", dedent(text)).strip("\n").rstrip()


def with_input(text, statements):
    return tidy(text).replace("<input>\n", tidy(statements) + "\n" if statements else "")


def depth_of(line):
    return len(line) - len(line.lstrip())


def block_end(lines, head):
    """Return the index after the statement at `head`, with its body and its closing brace."""
    end = head + 1
    while end < len(lines) and depth_of(lines[end]) > depth_of(lines[head]):
        end += 1
    return end + lines[head].removesuffix(UNDO).endswith("{")


def python_files(design, check):
    functions = ", ".join(sorted(re.findall(r"def (\w+)", design.library)))
    constants = "\n".join(f"{name} = {value}" for name, value in design.constants.items())
    imports = "from math import acos, pi, sqrt\n\n{}from qiskit import {}QuantumCircuit{}\n"
    body = f"{with_input(design.script, check.python_input)}\n{tidy(check.python)}".strip()
    files = {
        LIBRARY: imports.format("", "", ", QuantumRegister")
        + "\n\n"
        + tidy(design.library).replace("\n\ndef ", "\n\n\ndef ")
    }
    head = imports.format("import numpy as np\n", "ClassicalRegister, ", ", QuantumRegister")
    head += "from qiskit.quantum_info import SparsePauliOp, Statevector\n\nimport qassay\n"
    head += f"from library import {functions}\n"
    if "expected()" in body + check.call:
        head += "from reference import expected\n"
        reference = indent(tidy(design.reference) + "\nreturn qc", "    ")
        files[REFERENCE] = f"{imports.format('', '', '')}\n{constants}\n\n\n"
        files[REFERENCE] += f"def expected():\n{reference}"
    files[TEST] = f"{head}\n{constants}\n\n\ndef build():\n{indent(body, '    ')}\n    return qc"
    files[TEST] += f"\n\n\ndef check(qc, **options):\n    return {check.call}"
    return files


def joined(head, definitions, body, *, include):
    if definitions and include:
        return {MAIN: f'{head}\ninclude "{INCLUDE}";\n\n{body}', INCLUDE: definitions}
    return {MAIN: "\n\n".join(filter(None, [head, definitions, body]))}


def qasm3_body(design, check):
    return f"{with_input(design.main, check.qasm_input)}\n{tidy(check.qasm)}"


def qasm3_files(design, check, *, include):
    head = ["OPENQASM 3.0;", 'include "stdgates.inc";']
    for name, value in design.constants.items():
        head.append(f"const {type(value).__name__} {name} = {value};")
    body = qasm3_body(design, check)
    return joined("\n".join(head), tidy(design.definitions), body, include=include)


def evaluate(expression, values, *, whole=False):
    names = {"pi": math.pi, "sqrt": math.sqrt, "arccos": math.acos, **values}
    return eval(expression.replace("/", "//") if whole else expression, names)


def turns_of(bounds, values):
    if bounds.startswith("{"):
        return evaluate(f"[{bounds[1:-1]}]", values)
    first, *step, last = (evaluate(part, values, whole=True) for part in bounds[1:-1].split(":"))
    step = step[0] if step else 1
    return range(first, last + (1 if step > 0 else -1), step)


def width_of(design):
    sizes = [size for kind, size, _ in DECLARATION.findall(design.main) if kind == "qubit"]
    return sum(evaluate(size, design.constants) for size in sizes)


class Unroller:
    """Turns a design's statements into OpenQASM 2: without loops, subroutines or variables."""

    def __init__(self, design, *, flat):
        self.flat = flat
        self.sizes = {}
        self.inlined = {}
        self.kept = []
        for definition in filter(None, tidy(design.definitions).split("\n\n")):
            head, *body, _ = definition.split("\n")
            if found := re.fullmatch(r"def (\w+)\((.*)\) \{", head):
                self.inlined[found[1]] = None, re.findall(r"(\w+)(?:,|$)", found[2]), body
            elif flat:
                name, angle, operands = CALL.match(head[5:-2] + ";").groups()
                self.inlined[name] = angle, operands.split(", "), body
            else:
                self.kept.append(definition)

    def unroll(self, lines, values, names):
        at = 0
        while at < len(lines):
            text = lines[at].strip()
            tag, text = UNDO * text.endswith(UNDO), text.removesuffix(UNDO)
            end = at + 1 if text.startswith("//") else block_end(lines, at) if text else at + 1
            for line in self.statement(text, lines[at + 1 : end - 1], values, names):
                yield line.removesuffix(tag) + tag if line else line
            at = end

    def statement(self, text, body, values, names):
        if text.startswith("//%"):
            yield self.substitute(text, values, names)
        elif not text or text.startswith("//"):
            yield from [] if self.flat else [text]
        elif found := DECLARATION.fullmatch(text):
            self.sizes[found[3]] = evaluate(found[2], values)
            yield f"{'qreg' if found[1] == 'qubit' else 'creg'} {found[3]}[{self.sizes[found[3]]}];"
        elif found := re.fullmatch(r"for int (\w+) in (.+) \{", text):
            for turn in turns_of(found[2], values):
                yield from self.unroll(body, values | {found[1]: turn}, names)
        elif found := re.fullmatch(r"if \((.+)\) \{", text):
            for line in self.unroll(body, values, names):
                yield f"if ({self.substitute(found[1], values, names)} == 1) {line}"
        else:
            yield from self.call(*CALL.fullmatch(text).groups(), values, names)

    def call(self, name, angle, operands, values, names):
        if not operands:
            angle, operands = None, angle
        operands = self.substitute(operands, values, names)
        if name in self.inlined:
            parameter, formals, body = self.inlined[name]
            if parameter:
                values = values | {parameter: evaluate(angle, values)}
            actual = dict(zip(formals, operands.split(", "), strict=True))
            yield from self.unroll(body, values, actual)
            return
        if angle:
            name += f"({pi_check(evaluate(angle, values), output='qasm', eps=1e-12)})"
        if self.flat and operands in self.sizes:
            yield from (f"{name} {operands}[{k}];" for k in range(self.sizes[operands]))
        else:
            yield f"{name} {operands};"

    @staticmethod
    def substitute(text, values, names):
        def index(found):
            return f"[{evaluate(found[1], values, whole=True)}]"

        text = re.sub(r"\[([^\]:]*[a-z][^\]:]*)\]", index, text)
        return re.sub(r"\b[a-z]\w*", lambda word: str((values | names).get(word[0], word[0])), text)


def qasm2_files(design, check, *, flat=False, include=False):
    unroller = Unroller(design, flat=flat)
    lines = unroller.unroll(qasm3_body(design, check).split("\n"), design.constants, {})
    head, body = 'OPENQASM 2.0;\ninclude "qelib1.inc";', "\n".join(lines)
    if flat:
        return {MAIN: f"{head}\n{body}"}
    return joined(head, "\n\n".join(unroller.kept), body, include=include)


def flat3_files(design, check):
    """Return a flat listing as Qiskit's exporter of OpenQASM 3 lays it out."""
    text = qasm2_files(design, check, flat=True)[MAIN]
    for old, new in [
        (r'2\.0;\ninclude "qelib1', '3.0;\ninclude "stdgates'),
        (r"(?m)^qreg (\w+)(\[\d+\])", r"qubit\2 \1"),
        (r"(?m)^creg (\w+)(\[\d+\])", r"bit\2 \1"),
        (r"measure (.+) -> (.+);", r"\2 = measure \1;"),
        (r"(?m)^if \((.+) == 1\) (.+)", r"if (\1) {\n  \2\n}"),
    ]:
        text = re.sub(old, new, text)
    return {MAIN: text}


def compiled_files(design, check):
    """Return a flat listing in a device's gates, or None if the program branches or has inputs."""
    text = qasm2_files(design, check, flat=True)[MAIN].replace(UNDO, "")
    if "if (" in text or "forall" in text:
        return None
    circuit = qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    native = transpile(circuit, basis_gates=["rz", "sx", "x", "cz"], optimization_level=0)
    return {MAIN: "\n".join([qasm2.dumps(native), *re.findall(r"(?m)^//%.*", text)])}


FORMS = {
    "python": python_files,
    "qasm3": lambda design, check: qasm3_files(design, check, include=False),
    "qasm3 include": lambda design, check: qasm3_files(design, check, include=True),
    "qasm2": qasm2_files,
    "qasm2 include": lambda design, check: qasm2_files(design, check, include=True),
    "qasm2 flat": lambda design, check: qasm2_files(design, check, flat=True),
    "qasm3 flat": flat3_files,
    "qasm2 compiled": compiled_files,
}
