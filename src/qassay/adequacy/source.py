"""A program's text: the places where a statement could go, and changing it."""

import difflib
import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from qassay.circuits.model import Condition, Location
from qassay.circuits.qasm import is_library_definition
from qassay.errors import InputError
from qassay.language.parser import parse_program
from qassay.language.program import Program
from qassay.language.scanner import Statement, scan, walk
from qassay.language.statements import KEYWORDS
from qassay.language.sweeps import inputs_among
from qassay.language.syntax import split_at_commas

_CALL = re.compile(r"((?:[^@]*@ ?)*\w+) ?(?:\((.*)\))? ?(\$?\w.*)")
_NOT_GATES = KEYWORDS | {"gphase"}
_REST_OF_LINE = re.compile(r"[ \t]*(//(?!%).*)?(?=\n|\Z)")


class Splice(NamedTuple):
    """Text to put in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class GateCall(NamedTuple):
    """A gate call as written."""

    name: str
    params: tuple[str, ...]
    operands: tuple[str, ...]


class Visit(NamedTuple):
    """Execution passing a point of the text.

    Attributes:
        index: How many operations have run.
        after: How many assertions have run.
        qubits: The qubit that each operand there stands for.
    """

    index: int  # type: ignore[assignment]
    after: int
    qubits: tuple[int, ...]
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Gap:
    """A place between two statements, or at either end of a block.

    Attributes:
        operands: The single qubits that a statement there can name.
    """

    previous: Statement | None
    following: Statement | None
    operands: tuple[str, ...]
    visits: Sequence[Visit]

    @property
    def index(self) -> int:
        """How many operations have run when execution first gets here."""
        return self.visits[0].index

    def declared(self, qubits: Iterable[int]) -> list[int]:
        """Return those of a program's qubits that can be named in a top-level gap."""
        return [qubit for qubit in qubits if qubit < len(self.operands)]


def read_call(statement: Statement) -> GateCall | None:
    """Return the parts of a statement, if it calls a gate."""
    if statement.keyword in _NOT_GATES or statement.is_assertion or statement.body is not None:
        return None
    if statement.head.endswith(")") or " " not in statement.head.replace(")", " "):
        return None  # A subroutine, or a gate on no qubits.
    match = None if "=" in statement.head else _CALL.fullmatch(statement.head)
    return GateCall(match[1], _split(match[2] or ""), _split(match[3])) if match else None


def _split(text: str) -> tuple[str, ...]:
    return tuple(filter(None, split_at_commas(text)))


def spans_of(insertions: Sequence[Splice]) -> list[range]:
    """Return the offsets that each of some insertions, which are in order, has in the new text."""
    spans, shift = [], 0
    for start, _, text in insertions:
        spans.append(range(start + shift, start + shift + len(text)))
        shift += len(text)
    return spans


class Source:
    """The main file of a program or, given its `key`, an included one."""

    def __init__(self, program: Program, key: str = "") -> None:
        if program.is_foreign:
            raise InputError(f"{program.name}: only OpenQASM can be edited. Export it as that.")
        self.program, self.key = program, key
        self.name = str(Path(program.name).parent / key) if key else program.name
        self.text = program.includes[key] if key else program.text
        self.statements = scan(self.text, self.name)
        self._line_ends = [match.start() for match in re.finditer("\n", self.text)]

    def line(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    def blocks(self) -> Iterator[tuple[Statement | None, Sequence[Statement]]]:
        """Yield every run of statements outside assertions, with the statement that holds it."""
        waiting: list[tuple[Statement | None, Sequence[Statement]]] = [(None, self.statements)]
        while waiting:
            holder, statements = waiting.pop()
            yield holder, statements
            for owner in (statement for statement in statements if not statement.is_assertion):
                waiting += [(owner, block) for block in (owner.body, owner.otherwise) if block]

    def _included(self, statement: Statement) -> "Source | None":
        """Return the file that a statement includes, if it does and that is no standard one."""
        path = posixpath.join(posixpath.dirname(self.key), statement.head[7:].strip(" \"'"))
        if statement.keyword == "include" and posixpath.normpath(path) in self.program.includes:
            return Source(self.program, posixpath.normpath(path))
        return None

    def _expanded(self, statements: Iterable[Statement]) -> Iterator[Statement]:
        """Yield top-level statements, with those that an `include` brings in taking its place."""
        for statement in statements:
            included = self._included(statement)
            yield from included._expanded(included.statements) if included else [statement]

    @cached_property
    def own_names(self) -> set[str]:
        """The names of its registers, and of the gates that it defines as it pleases."""
        registers = (*self.program.registers, *self.program.classical_registers)
        return {register.name for register in registers} | {
            re.split(r"\W+", s.head)[1]
            for s in self._expanded(self.statements)
            if s.keyword in ("gate", "opaque")
            and not is_library_definition(s.head, [inner.head for inner in s.body or ()])
        }

    def as_written(self, operand: str) -> str:
        """Return an operand as this program would write it: `$2` if it names physical qubits."""
        physical = re.fullmatch(r"physical\[(\d+)\]", operand)
        if physical and any("$" in statement.head for statement in walk(self.statements)):
            return f"${physical[1]}"
        return operand

    def top_gaps(self) -> list[Gap]:
        """Return the gaps between top-level statements, in order."""
        program = self.program

        # What an included file declares or runs counts as standing at its `include`.
        declared: list[int] = []
        included: dict[str, int] = {}
        for statement in self.statements:
            for inner in self._expanded([statement]):
                included.setdefault(inner.location.file, statement.location.start)
                if inner.keyword in ("qreg", "qubit"):
                    declared.append(statement.location.start)

        def offsets(places: Iterable[Location]) -> list[int]:
            own = (p.start if p.file == program.name else included[p.file] for p in places)
            return list(accumulate(own, max))

        operations = offsets(op.origin[0] for op in program.circuit.operations)
        assertions = offsets((*a.calls, a.location)[0] for a in program.assertions)
        gaps = []
        for previous, following in pairwise((None, *self.statements, None)):
            offset = following.location.start if following else len(self.text)
            count = len(program.registers) - (len(declared) - bisect_left(declared, offset))
            names = program.qubit_names[: sum(r.size for r in program.registers[:count])]
            index, after = bisect_left(operations, offset), bisect_left(assertions, offset)
            visit = Visit(index, after, tuple(range(len(names))))
            gaps.append(Gap(previous, following, names, [visit]))
        return gaps

    def nested_gaps(self) -> list[Gap]:
        """Return the gaps inside gate definitions, loops and branches that execution reaches.

        The parser knows best what an operand stands for, so it is given a copy of the program
        with an idle gate on each operand in each gap.
        """
        gaps = [
            Gap(previous, following, operands, [])
            for owner, block in self.blocks()
            if owner and (operands := self._operands(owner, block))
            for previous, following in pairwise((None, *block, None))
        ]
        if not gaps:
            return []
        probes = [self.insertion(g, " ".join(f"U(0,0,0) {o};" for o in g.operands)) for g in gaps]
        order = sorted(range(len(gaps)), key=lambda k: probes[k].start)
        spans = spans_of([probes[k] for k in order])
        try:
            probed = self.parse(self.spliced(probes))
        except InputError:
            return []
        positions = [assertion.position for assertion in probed.assertions]
        seen: dict[int, list[Visit]] = defaultdict(list)
        real = 0
        for index, op in enumerate(probed.circuit.operations):
            place = op.origin[-1]
            found = bisect_right(spans, place.start, key=lambda span: span.start) - 1
            if place.file == self.name and place.start in spans[found]:
                after = bisect_right(positions, index)
                seen[order[found]].append(Visit(real, after, op.qubits, op.conditions))
            else:
                real += 1
        if real != len(self.program.circuit.operations):
            return []
        reached = []
        for k, singles in seen.items():
            size = len(gaps[k].operands)
            runs = [singles[first : first + size] for first in range(0, len(singles), size)]
            visits = [run[0]._replace(qubits=tuple(v.qubits[0] for v in run)) for run in runs]
            if len(singles) % size == 0:
                reached.append(replace(gaps[k], visits=visits))
        return reached

    def _operands(self, owner: Statement, block: Sequence[Statement]) -> tuple[str, ...]:
        if owner.keyword == "gate":
            return _split(re.sub(r"^gate \w+ ?(\(.*\))?", "", owner.head))
        opening = re.sub(r"//[^\n]*", "", self.text[owner.location.start : block[0].location.start])
        if not opening.rstrip().endswith("{"):
            return ()
        named = (operand for s in block if (call := read_call(s)) for operand in call.operands)
        return tuple(dict.fromkeys(operand for operand in named if self.is_single(operand)))

    def is_single(self, operand: str) -> bool:
        """Return whether an operand outside a gate definition names one qubit."""
        if "[" in operand:
            return not re.search("[:{]", operand)
        lone = (register.name for register in self.program.registers if register.size == 1)
        return operand[0] == "$" or operand in lone

    def insertion(self, gap: Gap, statement: str) -> Splice:
        """Return the splice that puts a statement in a gap, on its own line if its neighbour is."""
        if gap.following and (read_call(gap.following) or not gap.previous):
            start = gap.following.location.start
            line = self._line_start(start)
            if self.text[line:start].strip() not in ("", "//%"):
                return Splice(start, start, f"{statement} ")
            return Splice(line, line, f"{self.indent(start)}{statement}\n")
        return self.appending(gap, [statement])

    def appending(self, gap: Gap, lines: Sequence[str]) -> Splice:
        """Return the splice that puts lines after the statement before a gap, and its comment."""
        assert gap.previous
        end, indent = gap.previous.location.end, self.indent(gap.previous.location.start)
        text = "".join(f"\n{indent}{line}" for line in lines)
        if rest := _REST_OF_LINE.match(self.text, end):
            return Splice(rest.end(), rest.end(), text)
        inline = len(lines) == 1 and not lines[0].startswith("//")
        return Splice(end, end, f" {lines[0]}" if inline else text + "\n")

    def removal(self, place: Location) -> Splice:
        """Return the splice that deletes a statement, with its line if nothing else is on it."""
        start = self._line_start(place.start)
        rest = re.compile(r"[ \t]*(\n|\Z)?").match(self.text, place.end)
        assert rest
        if rest[1] is not None and not self.text[start : place.start].strip():
            return Splice(start, rest.end(), "")
        return Splice(place.start, place.end if rest[1] else rest.end(), "")

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def indent(self, offset: int) -> str:
        line = self.text[self._line_start(offset) : offset]
        return line.removesuffix(line.lstrip())

    def spliced(self, splices: Iterable[Splice]) -> str:
        """Return the text with splices that do not overlap."""
        parts, done = [], 0
        for splice in sorted(splices, key=lambda splice: splice.start):
            parts += [self.text[done : splice.start], splice.text]
            done = splice.end
        return "".join([*parts, self.text[done:]])

    def asserting_only(self, insertions: Sequence[Splice]) -> Program:
        """Return the program whose only assertions are those of some insertions, in order."""
        program, spans = self.parse(self.spliced(insertions)), spans_of(insertions)
        own = (a for a in program.assertions if a.location.file == self.name)
        new = (a for a in own if any(a.location.start in span for span in spans))
        numbered = tuple(replace(a, number=number) for number, a in enumerate(new, 1))
        return replace(program, assertions=numbered)

    def parse(self, text: str) -> Program:
        """Return the program with another text for this file."""
        name, includes = self.program.name, self.program.includes
        if self.key:
            text, includes = self.program.text, {**includes, self.key: text}
        given = inputs_among(self.program.parameters, [text, *includes.values()])
        return parse_program(
            text, name=name, includes=includes, require_assertions=False, parameters=given
        )

    def standalone(self, text: str) -> str:
        """Return a main file that has `text` for this file: for an include, with all written in."""
        return Source(self.parse(text))._flattened() if self.key else text

    def _flattened(self) -> str:
        splices = []
        for statement in self.statements:
            place = statement.location
            if included := self._included(statement):
                inner = included._flattened().rstrip("\n") + "\n"
                splices.append(Splice(place.start, place.end, inner))
            elif self.key and statement.keyword == "OPENQASM":
                splices.append(self.removal(place))
        return self.spliced(splices)

    def diff(self, text: str) -> str:
        """Return a unified diff from this file to `text`."""
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", whole) for whole in (self.text, text))
        lines = difflib.unified_diff(old, new, self.name, self.name, n=2)
        unended = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + unended for line in lines)
