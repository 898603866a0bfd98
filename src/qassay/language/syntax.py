"""Reading the words of one statement. An expression is a tuple that starts with its form.

("value", 3)            ("name", "q")            ("index", base, indices)
("unary", "-", x)       ("range", a, step, b)    ("chain", first, (("+", x), ...))
("set", items)          ("call", name, args)     ("cast", type, x)       ("measure", qubits)
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from qassay.errors import InputError
from qassay.language.limits import MAX_NESTING
from qassay.language.values import Bits, Duration, Fault

Node = tuple[Any, ...]
Item = TypeVar("Item")

TYPES = frozenset(
    {"qubit", "qreg", "bit", "creg", "bool", "int", "uint", "float", "angle", "complex"}
    | {"duration", "stretch", "array"}
)
_DECIMAL = r"(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(rf"({_DECIMAL}) ?(im|dt|[nuµμm]?s)?")
_WORD = re.compile(
    rf"0[xXbBo][0-9a-fA-F_]+|{_DECIMAL}(?: ?(?:im|dt|[nuµμm]?s)\b)?|#?\w+|\"[^\"]*\""
    r"|->|\+\+|&&|\|\||(?:\*\*|<<|>>|[-+*/%&|^<>=!])=?|\S"
)
_LOOSEST_FIRST = ["++", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_LEVELS = {op: level for level, ops in enumerate(_LOOSEST_FIRST) for op in ops.split()}


class TypeSyntax(NamedTuple):
    """A type as written. An array has the `kind` and `width` of its elements, and a `shape`."""

    kind: str
    width: Node | None = None
    shape: tuple[Node | None, ...] = ()


class Words:
    """A statement being read from left to right. Past its end, each word is empty.

    Attributes:
        caret: Whether `^` is a power, as in the angles of OpenQASM 2.
    """

    def __init__(self, text: str) -> None:
        self._left: list[str] = ["", *reversed(_WORD.findall(text))]
        self._depth = 0
        self.caret = False

    @property
    def next(self) -> str:
        return self._left[-1]

    def take(self) -> str:
        return self._left.pop() if self._left[-1] else ""

    def skip(self, *wanted: str) -> str:
        """Take the next word if it is one of these."""
        return self._left.pop() if self._left[-1] in wanted else ""

    def expect(self, wanted: str) -> None:
        if self.next != wanted:
            raise self.unexpected(f"{wanted} should stand" if wanted else "a semicolon is missing")
        self.take()

    def unexpected(self, where: str) -> InputError:
        found = f"{self.next!r:.40}" if self.next else "end of the statement"
        return Fault(f"unexpected {found}, where {where}.")

    def name(self) -> str:
        if not self.next.isidentifier():
            raise self.unexpected("a name should stand")
        return self.take()

    def listed(self, read: Callable[[], Item], end: str = "") -> tuple[Item, ...]:
        """Read items with commas between them, and then `end`."""
        items = []
        while self.next != end:
            items.append(read())
            if not self.skip(","):
                break
        if self.next and not end:
            raise self.unexpected("a comma or a semicolon is missing")
        self.expect(end)
        return tuple(items)

    def type(self) -> TypeSyntax:
        if self.next not in TYPES:
            raise self.unexpected("a type should stand")
        kind = {"qreg": "qubit", "creg": "bit", "stretch": "duration"}.get(self.next, self.next)
        self.take()
        if kind == "array":
            self.expect("[")
            element = self.type()
            self.expect(",")
            if element.kind == "qubit" or element.shape or self.next == "]":
                raise Fault("an array holds numbers or bits, and has one size for each dimension.")
            if not self.skip("#dim"):
                return element._replace(shape=self.listed(self.expression, "]"))
            self.expect("=")
            self.expression()
            self.expect("]")
            return element._replace(shape=(None,))
        if kind == "complex" and self.skip("["):
            self.type()
            self.expect("]")
        return TypeSyntax(kind, self.size())

    def size(self) -> Node | None:
        """Read an expression in square brackets, if there is one."""
        if not self.skip("["):
            return None
        size = self.expression()
        self.expect("]")
        return size

    def expression(self, loosest: int = 0) -> Node:
        first, rest = self._unary(), []
        while (level := _LEVELS.get(self.next, -1)) >= loosest:
            rest.append((self.take(), self.expression(level + 1)))
        return ("chain", first, tuple(rest)) if rest else first

    def operand(self) -> Node:
        return self._indexed(("name", self.name()))

    def _unary(self) -> Node:
        self._depth += 1
        if self._depth > MAX_NESTING + 1:
            raise Fault(f"this expression nests deeper than the limit of {MAX_NESTING}.")
        if sign := self.skip("-", "+", "!", "~"):
            node: Node = ("unary", sign, self._unary())
        else:
            node = self._indexed(self._atom())
            if self.skip("**") or (self.caret and self.skip("^")):
                node = ("chain", node, (("**", self._unary()),))
        self._depth -= 1
        return node

    def _indexed(self, node: Node) -> Node:
        while self.skip("["):
            if self.next == "]":
                raise self.unexpected("an index should stand")
            node = ("index", node, self.listed(self.index, "]"))
        return node

    def index(self) -> Node:
        """Read an index, a set of them, or a range."""
        parts = [None if self.next == ":" else self.expression()]
        while len(parts) < 3 and self.skip(":"):
            parts.append(None if self.next in (":", "]", ",") else self.expression())
        if len(parts) == 1 and parts[0]:
            return parts[0]
        return ("range", parts[0], parts[1] if len(parts) == 3 else None, parts[-1])

    def _atom(self) -> Node:
        word = self.next
        if self.skip("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if opening := self.skip("{", "["):
            return ("set", self.listed(self.expression, "}" if opening == "{" else "]"))
        if self.skip("measure"):
            return ("measure", self.operand())
        if word.isidentifier():
            node = self.operand()
            if self.next == "(" and (node[0] == "name" or word in TYPES):
                self.take()
                arguments = self.listed(self.expression, ")")
                if word not in TYPES or len(arguments) != 1:
                    return ("call", word, arguments)
                width = node[2][0] if node[0] == "index" and word != "complex" else None
                return ("cast", TypeSyntax(word, width), arguments[0])
            return node
        try:
            value = _literal(word)
        except ValueError:
            raise self.unexpected("a value should stand") from None
        self.take()
        return ("value", value)


def read_expression(text: str) -> Node:
    words = Words(text)
    node = words.expression()
    words.expect("")
    return node


def _literal(word: str) -> Any:
    if re.fullmatch(r'"[01][01_]*"', word):
        return Bits(int(digit) for digit in reversed(word[1:-1].replace("_", "")))
    if not (number := _NUMBER.fullmatch(word)):
        return int(word, 0)
    if number[2]:
        return float(number[1]) * 1j if number[2] == "im" else Duration()
    return int(word) if word.replace("_", "").isdigit() else float(word)


def has_form(node: Any, form: str, among: Callable[[Any], bool] = lambda _: True) -> bool:
    """Return whether an expression holds one of this form, whose second item is `among` some."""
    if type(node) is not tuple or not node:
        return False
    return (node[0] == form and among(node[1])) or any(has_form(p, form, among) for p in node)
