"""OpenQASM statements as text: their operands, their inverse, and the next in a series.

Nothing here need be right for every program, since whatever it writes is parsed and simulated
before anybody sees it.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from textwrap import shorten

from qassay.adequacy.gate_text import write_angle, write_call
from qassay.adequacy.source import GateCall, read_call
from qassay.diagnosis.text_edits import scaled
from qassay.language.program import Program
from qassay.language.scanner import Statement, scan

INDEXED = re.compile(r"(\w+) ?\[([^\[\]]*)\]")
GUARD = re.compile(r"if ?\((?:[^()]|\([^()]*\))*\)")
RANGE = re.compile(r"(?<=\bin)\s*\[([^:\]]+):(?:([^:\]]+):)?([^:\]]+)\]")

_NUMBER = re.compile(r"(?<=\[)\d+(?=\])|-?\d+\.\d*(?:e[-+]?\d+)?")
OWN_INVERSE = re.compile(r"id|h|c*[xyz]|c\dx|rccx|ch|c?swap|CX")
_ROTATION = re.compile(r"c?(r[xyz]+|p|phase|u1)")
_SHOWN = 3
_DAGGERS = {"s": "sdg", "t": "tdg", "sx": "sxdg"}
_DAGGERS |= {dagger: name for name, dagger in _DAGGERS.items()}


@lru_cache(maxsize=4096)
def statements_in(text: str) -> tuple[Statement, ...]:
    return scan(text, "")


def innermost(statements: Sequence[Statement]) -> Iterator[Statement]:
    """Yield the statements that hold no others, but for assertions."""
    for statement in (statement for statement in statements if not statement.is_assertion):
        inner = (*(statement.body or ()), *statement.otherwise)
        yield from [statement] if statement.body is None else innermost(inner)


@lru_cache(maxsize=4096)
def calls_in(text: str) -> tuple[GateCall, ...]:
    return tuple(filter(None, map(read_call, innermost(statements_in(text)))))


def written(call: GateCall) -> str:
    return write_call(*call) + ";"


def with_calls(text: str, change: Callable[[GateCall], GateCall]) -> str:
    """Return a text with each of its gate calls changed."""
    parts, done = [], 0
    for statement in innermost(statements_in(text)):
        if (call := read_call(statement)) and (new := change(call)) != call:
            parts += [text[done : statement.location.start], written(new)]
            done = statement.location.end
    return "".join([*parts, text[done:]])


def shifted(expression: str, step: int) -> str:
    """Return a whole number's expression with `step` added.

    Examples:
        >>> shifted("n - 2", 1), shifted("i+1", -1), shifted("3", 1), shifted("2*i", -1)
        ('n - 1', 'i', '4', '2*i - 1')
    """
    expression = expression.strip()
    if re.fullmatch(r"-?\d+", expression):
        return str(int(expression) + step)
    if parts := re.fullmatch(r"(.*[\w)])( ?)([-+]) ?(\d+)", expression):
        rest, space, total = parts[1], parts[2], int(parts[3] + parts[4]) + step
    else:
        rest, space, total = expression, " ", step
    return f"{rest}{space}{'+' if total > 0 else '-'}{space}{abs(total)}" if total else rest


def turned_round(start: str, step: str | None, end: str) -> str:
    """Return the inside of the brackets of a range that runs the other way."""
    back = scaled((step or "1").strip(), -1)
    return ":".join([end.strip(), *[back] * (back != "1"), start.strip()])


def following(earlier: str, later: str, latest: str) -> str:
    """Return `latest` with its indices and angles changed as they do from `earlier` to `later`.

    Examples:
        >>> following("p(0.5) q[0];", "p(0.25) q[1];", "p(0.25) q[1];")
        'p(0.125) q[2];'
    """
    numbers = [_NUMBER.findall(text) for text in (earlier, later, latest)]
    if len({*map(len, numbers)}) > 1:
        return ""
    steps = zip(*numbers[:2], strict=True)

    def moved(found: re.Match[str]) -> str:
        first, second = next(steps)
        if "." not in found[0] + first + second:
            return str(int(found[0]) + int(second) - int(first))
        ratio = float(second) / float(first) if float(first) else 0
        is_doubling = ratio > 0 and math.isclose(abs(math.log2(ratio)), 1)
        now = float(found[0])
        return repr(now * ratio if is_doubling else now + float(second) - float(first))

    return _NUMBER.sub(moved, latest)


def readable(lines: Sequence[str]) -> str:
    """Return the first few statements on one line, with angles as a person would write them."""
    lines = [*filter(str.strip, lines)]
    text = re.sub(r",(?=\S)", ", ", " ".join(lines[:_SHOWN]))
    plain = re.sub(r"-?\d+\.\d{7,}(e[-+]?\d+)?", lambda found: write_angle(float(found[0])), text)
    more = f", and {len(lines) - _SHOWN:,} more" * (len(lines) > _SHOWN)
    return shorten(plain, 100, placeholder=" ...").removesuffix(";") + more


class Vocabulary:
    """The registers and the gates of one program, which some changes of its text depend on.

    Attributes:
        arrays: What can have an index: the registers, and those of subroutines.
        is_newer: Whether OpenQASM 3 may be written. The parser takes it in qassay's own text.
    """

    def __init__(self, program: Program, statements: Sequence[Statement]) -> None:
        self.sizes = {r.name: r.size for r in program.registers if not r.scalar}
        self.is_newer = program.version == 3 or bool(program.written)
        signatures = " ".join(s.head for s in statements if s.keyword == "def")
        self.arrays = [
            *dict.fromkeys([*re.findall(r"qubit ?\[.*?\] ?(\w+)", signatures), *self.sizes])
        ]
        defined = (s for s in statements if s.keyword == "gate")
        heads = ((_definition(s.head), s.body or ()) for s in defined)
        self.gates = {head.name: (head, body) for head, body in heads if head}

    def inverse(self, text: str) -> str:
        """Return the statements that undo a text, or nothing if it cannot be undone."""
        try:
            return "\n".join(self._inverted(statements_in(text)))
        except LookupError:
            return ""

    def _inverted(self, statements: Sequence[Statement]) -> Iterator[str]:
        for statement in reversed(statements):
            if call := read_call(statement):
                yield self._undoing(call)
            elif statement.keyword in ("for", "if") and not statement.otherwise:
                head = RANGE.sub(lambda r: f" [{turned_round(*r.groups())}]", statement.head)
                body = " ".join(self._inverted(statement.body or ()))
                yield f"{head} {{ {body} }}" if self.is_newer else f"{head} {body}"
            elif statement.keyword != "barrier":
                raise LookupError(statement.keyword)

    def _undoing(self, call: GateCall) -> str:
        modifiers, _, name = call.name.rpartition(" ")
        negated = tuple(scaled(param, -1) for param in call.params)
        if OWN_INVERSE.fullmatch(name):
            return written(call)
        if name in _DAGGERS:
            return written(call._replace(name=f"{modifiers} {_DAGGERS[name]}".lstrip()))
        if _ROTATION.fullmatch(name):
            return written(call._replace(params=negated))
        if name in ("u", "U", "u3", "cu3"):
            return written(call._replace(params=(negated[0], negated[2], negated[1])))
        if self.is_newer:
            return f"inv @ {written(call)}"
        head, body = self.gates[name]
        given = dict(zip(head.operands, call.operands, strict=False))
        values = {old: f"({new})" for old, new in zip(head.params, call.params, strict=False)}

        def placed(inner: GateCall) -> GateCall:
            params = (re.sub(r"\w+", lambda w: values.get(w[0], w[0]), p) for p in inner.params)
            return GateCall(inner.name, tuple(params), tuple(given[q] for q in inner.operands))

        return with_calls("\n".join(self._inverted(body)), placed)

    def mirrored_index(self, name: str, index: str) -> str:
        """Return an index or a range that counts from the register's other end."""
        last, index = self.sizes.get(name, 1) - 1, index.strip()
        if index.startswith("{"):
            return f"{{{', '.join(own.strip() for own in index[1:-1].split(',')[::-1])}}}"
        if len(ends := index.split(":")) > 1:
            return turned_round(ends[0], "".join(ends[1:-1]), ends[-1])
        if index.isdigit():
            return str(last - int(index))
        if back := re.fullmatch(r"(?:\w+ ?- ?1|\d+) ?- ?(\w+)|\w+ ?- ?(\w+) ?- ?1", index):
            return back[1] or back[2]
        return f"{last} - {index if index.isidentifier() else f'({index})'}"

    def mirrored(self, text: str, name: str, *, whole: bool) -> str:
        """Return a text with a register reversed: all of it, or else the members that it names."""
        indices = [found[2] for found in INDEXED.finditer(text) if found[1] == name]
        used = sorted({int(index) for index in indices if index.isdigit()})
        among = {} if whole else dict(zip(map(str, used), map(str, used[::-1]), strict=True))

        def member(found: re.Match[str]) -> str:
            if found[1] != name:
                return found[0]
            return f"{name}[{among.get(found[2]) or self.mirrored_index(name, found[2])}]"

        if indices or not self.is_newer:
            return INDEXED.sub(member, text)
        backwards = f"{name}[{self.sizes[name] - 1}:-1:0]"
        return re.sub(rf"(?<=[ ,(]){name}(?=\s*[,;)+])", backwards, text)


def _definition(head: str) -> GateCall | None:
    """Return the head of a gate's definition as a call on its own parameters and operands."""
    found = calls_in(head.removeprefix("gate") + ";")
    return found[0] if found else None
