"""Cutting OpenQASM into statements that know their place. Qiskit reads what is inside them."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass

from qassay.circuits.model import Location
from qassay.errors import InputError
from qassay.language.limits import MAX_NESTING, MAX_OPERATIONS

_HIDDEN = re.compile(r'"[^"\n]*"|(?P<live>//%(?![%\n]))|//[^\n]*|/\*.*?\*/|(?P<open>/\*)', re.S)
_NEAR_MISS = re.compile(r"//\s*%[%\s]*assert-")
_START = re.compile(r"[^\s;]")
_WORD = re.compile(r"assert-\w*|\w*")
_PUNCTUATION = re.compile(r'"[^"\n]*"|[;{}()\[\]]')
_LINE_STATEMENT = re.compile(r"(#?pragma\b|@)[^\n]*")
_ACTIVE_PRAGMA = re.compile(r"#?pragma\s+braket\s+(?!result|verbatim)(\w+)")
_LOOP_HEAD = re.compile(r"for\b[^;{}]*?\bin\s*(\[[^\]]*\]|\{[^}]*\})")
_ELSE = re.compile(r"\s*else\b")
_PLAIN = re.compile(r'[^;{}()\["]*(?:(?:\[[^;{}()\[\]"]*\]|\([^;{}()"]*\))[^;{}()\["]*)*+;')


def error_at(location: Location, cause: str) -> InputError:
    """Return the error for a fault in the statement at `location`."""
    return InputError(f"{location}: {cause}")


@dataclass(frozen=True, slots=True)
class Statement:
    """A statement without its comments.

    Attributes:
        keyword: Its first word.
        head: Its text up to its semicolon or its body.
        body: The statements in its braces, or the one that an `if` or `for` governs.
        amplitudes: The text in its braces, if it is an assertion with a vector.
    """

    keyword: str
    head: str
    location: Location
    body: tuple["Statement", ...] | None = None
    otherwise: tuple["Statement", ...] = ()
    amplitudes: str | None = None

    @property
    def is_assertion(self) -> bool:
        return self.keyword.startswith("assert-")


def walk(statements: Iterable[Statement]) -> Iterable[Statement]:
    """Yield `statements` and all that stand inside them."""
    for statement in statements:
        yield statement
        yield from walk((*(statement.body or ()), *statement.otherwise))


def scan(text: str, file: str) -> tuple[Statement, ...]:
    """Return the statements of a file. A comment that starts with `//%` holds an assertion."""
    return _Scanner(text, file).block(depth=0, opened=None)


class _Scanner:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.line_ends = [match.start() for match in re.finditer("\n", text)]
        self.live_comments: dict[int, int] = {}
        self.text = _HIDDEN.sub(self.blank, text)
        self.at = 0
        self.inside_assertion = False
        if self.text.count(";") > 2 * MAX_OPERATIONS:
            raise InputError(f"{file}: more than the limit of {MAX_OPERATIONS:,} operations.")

    def blank(self, match: re.Match[str]) -> str:
        """Replace a comment with as many spaces, so that offsets keep their meaning."""
        if match["open"]:
            raise error_at(self.locate(match.start()), "this comment is never closed with */.")
        if _NEAR_MISS.match(match[0]):
            cause = "write //% to check this assertion, or a plain // to leave it out."
            raise error_at(self.locate(match.start()), cause)
        if match["live"]:
            self.live_comments[self.locate(match.start()).line] = match.start()
        return match[0] if match[0].startswith('"') else " " * len(match[0])

    def locate(self, start: int, end: int = 0) -> Location:
        return Location(self.file, bisect.bisect_left(self.line_ends, start) + 1, start, end)

    def block(self, depth: int, opened: Location | None) -> tuple[Statement, ...]:
        statements: list[Statement] = []
        while found := _START.search(self.text, self.at):
            self.at = found.start()
            if found[0] == "}":
                if opened is None:
                    raise error_at(self.locate(self.at), "this } closes nothing.")
                self.at += 1
                return tuple(statements)
            if directive := _LINE_STATEMENT.match(self.text, self.at):
                self.skip(directive)
            else:
                statements.append(self.statement(depth))
        if opened is not None:
            raise error_at(opened, "the { of this statement is never closed.")
        return tuple(statements)

    def skip(self, directive: re.Match[str]) -> None:
        """Pass over a pragma or an annotation, up to any assertion in a comment after it."""
        here = self.locate(self.at)
        end = self.live_comments.get(here.line, -1)
        self.at = end if end > self.at else directive.end()
        if active := _ACTIVE_PRAGMA.match(directive[0]):
            raise error_at(here, f"pragma braket {active[1]} acts on qubits, and is not supported.")
        if "assert-" in self.text[here.start : self.at]:
            raise error_at(here, "put the assertion after this directive on a line of its own.")

    def governed(self, depth: int, owner: Location) -> tuple[Statement, ...]:
        """Read the block, or the single statement, that follows a head."""
        found = re.compile(r"\S").search(self.text, self.at)
        if found is None or found[0] in ";}":
            raise error_at(owner, "a statement must follow here.")
        if found[0] == "{":
            self.at = found.end()
            return self.block(depth + 1, owner)
        self.at = found.start()
        return (self.statement(depth + 1),)

    def statement(self, depth: int) -> Statement:
        start, here = self.at, self.locate(self.at)
        if depth > MAX_NESTING:
            raise error_at(here, f"blocks nest deeper than the limit of {MAX_NESTING}.")
        keyword = _WORD.findall(self.text, start, start + 200)[0]
        is_assertion = keyword.startswith("assert-")
        in_comment = start > self.live_comments.get(here.line, start)
        if in_comment and not is_assertion and not self.inside_assertion:
            raise error_at(here, "a comment that starts with //% must hold an assertion.")

        body, amplitudes = None, None
        otherwise: tuple[Statement, ...] = ()
        loop = _LOOP_HEAD.match(self.text, start) if keyword == "for" else None
        self.at = loop.end() if loop else self.end_of_head(here, keyword in ("if", "while"))
        head = self.text[start : self.at]
        if loop or keyword in ("if", "while"):
            body = self.governed(depth, here)
            if keyword == "if" and (branch := _ELSE.match(self.text, self.at)):
                self.at = branch.end()
                otherwise = self.governed(depth, here)
        elif self.text[self.at] == ";":
            self.at += 1
        elif is_assertion and (amplitudes := self.vector()) is not None:
            self.at += len(amplitudes) + 2
        else:
            outer, self.inside_assertion = self.inside_assertion, is_assertion or in_comment
            body = self.governed(depth, here)
            self.inside_assertion = outer
        location = self.locate(start, self.at)
        return Statement(keyword, " ".join(head.split()), location, body, otherwise, amplitudes)

    def vector(self) -> str | None:
        """Return the text in the braces that open here, unless it holds statements."""
        end = re.compile(r"[;{}]").search(self.text, self.at + 1)
        return self.text[self.at + 1 : end.start()] if end and end[0] == "}" else None

    def end_of_head(self, here: Location, is_condition: bool) -> int:
        if not is_condition and (plain := _PLAIN.match(self.text, here.start)):
            return plain.end() - 1
        brackets = 0
        for match in _PUNCTUATION.finditer(self.text, here.start):
            mark = match[0]
            if mark in "([":
                brackets += 1
                if brackets > MAX_NESTING:
                    raise error_at(here, f"brackets nest deeper than the limit of {MAX_NESTING}.")
            elif mark in ")]":
                brackets -= 1
                if is_condition and brackets == 0:
                    return match.end()
            elif mark == ";" or (mark == "{" and brackets == 0):
                return match.start()
            elif mark == "}" and brackets == 0:
                break
        raise error_at(here, "this statement does not end with a semicolon.")
