"""The bugs of planted_bugs.py, as edits of source text in OpenQASM or Python.

Each kind is a function of a file, a line of it and a random generator. It returns the edits of
that kind that fit the line, so a line that has none is no site for it.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from planted_sources import UNDO, block_end, depth_of

# A wrong gate is another of its group.
GROUPS = [
    ["h", "x", "y", "z", "s", "sdg", "t", "sx"],
    ["rx", "ry", "rz", "p"],
    ["cx", "cz", "cy", "swap", "ch"],
    ["cp", "crz", "crx"],
    ["ccx", "cswap"],
]
NOT_CLIFFORD = {"t", "ch"}
PLAIN, ANGLED = "|".join(GROUPS[0] + GROUPS[2] + GROUPS[4]), "|".join(GROUPS[1] + GROUPS[3])

QASM_CALLS = [
    r"(?:if \(.*?\) )?(?!qubit|bit|[qc]reg|const|include|measure|if)(?P<name>[a-z]\w*)"
    r"(?:\((?P<angle>.*)\))? (?P<operands>[^=]*);",
    r"(?P<name>\w+)\((?P<operands>.*)\);",
]
PYTHON_CALLS = [
    rf"qc\.(?P<name>{PLAIN})\((?P<operands>.*)\)",
    rf"qc\.(?P<name>{ANGLED})\((?P<angle>[^,]*), (?P<operands>.*)\)",
    r"qc\.(?:append|compose)\(.*\)?, \[(?P<operands>[^(]*)\](?:, inplace=True)?\)",
    r"qc\.(?:append|compose)\(.*, (?P<operands>\w+(?:\[::-1\])?)(?:, inplace=True)?\)",
    r"(?:turn|couple|kick_back)\(qc, (?P<angle>[^,]*), (?P<operands>.*)\)",
    r"\w+\(qc, (?P<operands>.*)\)",
]


@dataclass(frozen=True)
class Edit:
    """Lines `start` to `end`, counted from 0 and without `end`, become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...] = ()


class Source:
    """A file's lines, with what an edit needs to know of each."""

    def __init__(self, name, text, *, clifford=False):
        self.python = name.endswith(".py")
        self.clifford = clifford
        self.tagged = [line.endswith(UNDO) for line in text.split("\n")]
        self.lines = text.replace(UNDO, "").split("\n")
        self.calls = [self._parse(line) for line in self.lines]

    def _parse(self, line):
        for pattern in PYTHON_CALLS if self.python else QASM_CALLS:
            if found := re.fullmatch(r"\s*" + pattern, line):
                return found
        return None

    def part(self, at, name):
        return self.calls[at].groupdict().get(name) if self.calls[at] else None

    def operands(self, at):
        return re.split(", ?", self.part(at, "operands")) if self.calls[at] else []

    def with_part(self, at, name, text):
        start, end = self.calls[at].span(name)
        return self.with_line(at, self.lines[at][:start] + text + self.lines[at][end:])

    def with_operands(self, at, operands):
        comma = ", " if ", " in self.part(at, "operands") else ","
        return self.with_part(at, "operands", comma.join(operands))

    def with_line(self, at, text):
        return Edit(at, at + 1, (text,))

    def heads(self, at):
        """Return the heads of the blocks in which a line stands, innermost first."""
        found, depth = [], depth_of(self.lines[at])
        for above in range(at - 1, -1, -1):
            if not depth:
                break
            if self.lines[above].strip() and depth_of(self.lines[above]) < depth:
                found.append(above)
                depth = depth_of(self.lines[above])
        return found

    def starts(self, at, *words):
        return self.lines[at].lstrip().startswith(words)

    def is_code(self, at):
        comment = self.starts(at, "#", "//") and not self.starts(at, "//%")
        return self.lines[at].strip() not in ("", "}") and not comment

    def is_branch(self, at):
        return self.starts(at, "if (", "with qc.if_test")

    def acts(self, at):
        measures = "measure" in self.lines[at] and not self.starts(at, "#", "//")
        return bool(self.calls[at]) or measures

    @cached_property
    def gate_lines(self):
        """The lines that add gates or measurements, and the loops and branches around them."""
        acting = {at for at in range(len(self.lines)) if self.acts(at)}
        heads = {head for at in acting for head in self.heads(at)}
        return acting | {at for at in heads if self.starts(at, "for ") or self.is_branch(at)}

    def is_loop(self, at):
        return self.starts(at, "for ") and at in self.gate_lines

    def loop_variables(self, at):
        heads = (re.match(r"\s*for (?:int )?([a-z]) in", self.lines[n]) for n in self.heads(at))
        return [head[1] for head in heads if head]

    def undoes(self, at):
        return at in self.gate_lines and any(self.tagged[n] for n in [at, *self.heads(at)])

    def size_of(self, register, at):
        """Return the size, as it is written, of the nearest register of this name above."""
        above = "\n".join(self.lines[:at])
        pattern = rf"bit\[([^\]]+)\] {register}\b|reg {register}\[(\d+)\]"
        pattern += rf'|Register\(([^,()]+), "{register}"\)'
        sizes = re.findall(pattern, above)
        return "".join(sizes[-1]) if sizes else None

    def removal(self, at):
        """Return the edit that deletes a statement, and any block that would be left empty."""
        end = block_end(self.lines, at)
        for head in self.heads(at)[:1]:
            if (at, end + (not self.python)) == (head + 1, block_end(self.lines, head)):
                return self.removal(head) if head in self.gate_lines else None
        return Edit(at, end)

    def apply(self, edit):
        """Return the edited text, and the numbers, from 1, of the lines that are true of it."""
        text = "\n".join([*self.lines[: edit.start], *edit.lines, *self.lines[edit.end :]])
        if edit.start == edit.end:
            # Of two equal lines in a row, the text cannot say which one was added.
            near = enumerate(text.split("\n")[edit.start - 1 : edit.start + 2], edit.start)
            return text, [number for number, line in near if line == edit.lines[0]]
        if edit.lines:
            return text, [edit.start + 1 + k for k in range(len(edit.lines))]
        before = [at + 1 for at in range(edit.start) if self.is_code(at)]
        after = [at + 1 for at in range(edit.end, len(self.lines)) if self.is_code(at)]
        return text, before[-1:] + [at - (edit.end - edit.start) for at in after[:1]]


def shifted(expression, by):
    """Return an expression plus a number, as a person would write it.

    >>> shifted("n - 1", 1), shifted("i", -1), shifted("2", 1), shifted("n - 1 - i", 1)
    ('n', 'i - 1', '3', 'n - i')
    """
    if re.fullmatch(r"-?\d+", expression):
        return str(int(expression) + by)
    found = re.fullmatch(r"(.+) ([+-] \d+)((?: - [a-z])?)", expression)
    start, number, rest = found.groups() if found else (expression, "0", "")
    number = int(number.replace(" ", "")) + by
    return start + (f" {'+' if number > 0 else '-'} {abs(number)}" if number else "") + rest


def loop_parts(source, at):
    """Return the text before a loop's bounds, the bounds, their separator and the text after."""
    if not source.is_loop(at):
        return None
    if source.python:
        found = re.fullmatch(r"(.* in reversed\(range\()(.*)(\)\):)", source.lines[at])
        found = found or re.fullmatch(r"(.* in range\()(.*)(\):)", source.lines[at])
    else:
        found = re.fullmatch(r"(.* in \[)(.*)(\] \{)", source.lines[at])
    separator = ", " if source.python else ":"
    return found and (found[1], found[2].split(separator), separator, found[3])


def loop_bound(source, at, random):
    if not (parts := loop_parts(source, at)):
        return []
    before, bounds, separator, after = parts
    changed = [["1", *bounds]] if len(bounds) == 1 else []
    for k in {0, min(1, len(bounds) - 1) if source.python else len(bounds) - 1}:
        changed += [[*bounds[:k], shifted(bounds[k], by), *bounds[k + 1 :]] for by in (-1, 1)]
    return [source.with_line(at, before + separator.join(new) + after) for new in changed]


def indexed(operand):
    """Return an operand's register, or nothing if it is a bare number, and its index."""
    found = re.fullmatch(r"(\w+)\[(.*)\]", operand)
    return found.groups() if found else ("", operand)


def with_index(register, index):
    return f"{register}[{index}]" if register else index


def loop_index(source, at, random):
    variables, operands, edits = source.loop_variables(at), source.operands(at), []
    for k, (register, index) in enumerate(map(indexed, operands)):
        for used in (name for name in variables if re.search(rf"\b{name}\b", index)):
            others = [re.sub(rf"\b{used}\b", name, index) for name in variables if name != used]
            for new in [shifted(index, -1), shifted(index, 1), "0", *others]:
                changed = [*operands[:k], with_index(register, new), *operands[k + 1 :]]
                edits.append(source.with_operands(at, changed))
    return edits


def reversed_register(source, at, random):
    """Pass a register backwards, or count one from its other end in a loop."""
    if not source.acts(at):
        return []
    line, operands, edits = source.lines[at], source.operands(at), []
    measured = re.search(r"qc\.measure\((\w+), \w+\)", line)
    if measured and source.size_of(measured[1], at):
        edits.append(source.with_line(at, line.replace(",", "[::-1],")))
    for k, operand in enumerate(operands if len(operands) > 1 or "(" in line else []):
        if (size := source.size_of(operand.lstrip("*"), at)) and size != "1":
            backwards = "[::-1]" if source.python else f"[{shifted(size, -1)}:-1:0]"
            changed = [*operands[:k], operand + backwards, *operands[k + 1 :]]
            edits.append(source.with_operands(at, changed))
    for variable in source.loop_variables(at):
        for register in sorted(set(re.findall(rf"(\w+)\[{variable}\]", line))):
            size = f"len({register})" if source.python else source.size_of(register, at)
            if size:
                mirrored = f"{register}[{shifted(size, -1)} - {variable}]"
                text = re.sub(rf"\b{register}\[{variable}\]", mirrored, line)
                edits.append(source.with_line(at, text))
    return edits


def missing_uncomputation(source, at, random):
    if not source.undoes(at):
        return []
    edits = [source.removal(at)]
    if ".inverse()" in source.lines[at]:
        edits.append(source.with_line(at, source.lines[at].replace(".inverse()", "")))
    return list(filter(None, edits))


def misordered_uncomputation(source, at, random):
    """Exchange two steps of an uncomputation, or let its loop run forwards."""
    if not source.undoes(at):
        return []
    if parts := loop_parts(source, at):
        before, bounds, _, after = parts
        if "reversed(" in before:
            text = before.replace("reversed(", "") + ", ".join(bounds) + "):"
        elif bounds[2 if source.python else 1 :][:1] != ["-1"]:
            return []
        elif source.python:
            text = f"{before}{shifted(bounds[1], 1)}, {shifted(bounds[0], 1)}{after}"
        else:
            text = f"{before}{bounds[2]}:{bounds[0]}{after}"
        return [source.with_line(at, text)]
    pair = source.lines[at : at + 2]
    if source.calls[at] and source.undoes(at + 1) and source.calls[at + 1]:
        return [Edit(at, at + 2, (pair[1], pair[0]))] * (depth_of(pair[0]) == depth_of(pair[1]))
    return []


def in_branch(source, at):
    return any(map(source.is_branch, [at, *source.heads(at)]))


def branch_lacks_gate(source, at, random):
    return [source.removal(at)] if source.calls[at] and in_branch(source, at) else []


def is_gate(source, at):
    return any(source.part(at, "name") in group for group in GROUPS)


def other_qubits(source, at, operand):
    """Return what might be written by mistake for an operand: its neighbours, or nearby ones."""
    register, index = indexed(operand)
    near = [
        other
        for line in range(max(at - 3, 0), min(at + 4, len(source.lines)))
        if is_gate(source, line) and source.heads(line) == source.heads(at)
        for other in source.operands(line)
    ]
    if not source.loop_variables(at) and (register or re.search(r"\d", index)):
        near += [
            with_index(register, shifted(index, by)) for by in (-1, 1) if index != "0" or by > 0
        ]
    return sorted(set(near) - set(source.operands(at)))


def stray_gate(source, at, random):
    """Add a gate beside a statement: on its qubits, on nearby ones, or on any of a register."""
    if not is_gate(source, at):
        return []
    operands = source.operands(at)
    qubits = operands + other_qubits(source, at, operands[0])
    register = indexed(operands[0])[0]
    if register and (source.size_of(register, at) or "").isdigit():
        qubits += [f"{register}[{random.randrange(int(source.size_of(register, at)))}]"] * 3
    name = random.choice(["x", "z", "h", "s", "y", "cx", "cz"] + ["t"] * (not source.clifford))
    chosen = [random.choice(qubits) for _ in range(1 + name.startswith("c"))]
    if len(set(chosen)) < len(chosen):
        return []
    text = f"qc.{name}({', '.join(chosen)})" if source.python else f"{name} {', '.join(chosen)};"
    return [Edit(gap, gap, (" " * depth_of(source.lines[at]) + text,)) for gap in (at, at + 1)]


def missing_gate(source, at, random):
    if not is_gate(source, at) or in_branch(source, at) or source.undoes(at):
        return []
    return [Edit(at, at + 1)] * (source.removal(at) == Edit(at, at + 1))


def wrong_gate(source, at, random):
    name = source.part(at, "name")
    others = [other for group in GROUPS if name in group for other in group if other != name]
    return [
        source.with_part(at, "name", other)
        for other in others
        if not (source.clifford and other in NOT_CLIFFORD)
    ]


def swapped_operands(source, at, random):
    operands, edits = source.operands(at), []
    if source.part(at, "name") in ("cz", "cp", "swap"):
        return []
    for k in range(len(operands) - 1):
        changed = [*operands[:k], operands[k + 1], operands[k], *operands[k + 2 :]]
        edits.append(source.with_operands(at, changed))
    return edits


def wrong_qubit(source, at, random):
    operands = source.operands(at)
    return [
        source.with_operands(at, [*operands[:k], other, *operands[k + 1 :]])
        for k, operand in enumerate(operands)
        if is_gate(source, at) or indexed(operand)[0]
        for other in other_qubits(source, at, operand)
    ]


def wrong_angle(source, at, random):
    if not (angle := source.part(at, "angle")):
        return []
    negated = angle[1:] if angle.startswith("-") else f"-{angle}"
    doubled = angle.removesuffix(" / 2") if angle.endswith(" / 2") else f"2 * {angle}"
    angles = [negated, doubled] + [f"{angle} / 2"] * (not source.clifford)
    return [source.with_part(at, "angle", new) for new in angles]


STRUCTURAL = {
    "loop bound": loop_bound,
    "loop index": loop_index,
    "reversed register": reversed_register,
    "missing uncomputation": missing_uncomputation,
    "misordered uncomputation": misordered_uncomputation,
    "branch lacks a gate": branch_lacks_gate,
}
SINGLE_GATE = {
    "stray gate": stray_gate,
    "missing gate": missing_gate,
    "wrong gate": wrong_gate,
    "swapped operands": swapped_operands,
    "wrong qubit": wrong_qubit,
    "wrong angle": wrong_angle,
}
KINDS = STRUCTURAL | SINGLE_GATE
