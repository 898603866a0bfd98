"""The Python lines of a circuit built without recording, where its code leaves no doubt."""

import ast
import inspect
import linecache
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from qassay.api.call_stacks import syntax_tree
from qassay.language.program import SourceLine


def calling_line() -> SourceLine:
    """Return the line that called qassay."""
    frame = inspect.currentframe()
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] == "qassay":
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno) if frame else SourceLine("", 0)


def lines_before(assertion: SourceLine, names: Sequence[str]) -> list[int]:
    """Return the line of each instruction since the last assertion, or none.

    They are known only if the statements before this one call just these methods of its circuit.
    """
    body, index = _calls("".join(linecache.getlines(assertion.file))).get(assertion.line, ([], 0))
    before = body[max(index - len(names), 0) : index]
    if not (before and (given := body[index].value.args)):
        return []
    called = [ast.unparse(statement).partition("(")[0] for statement in before]
    is_evident = called == [f"{ast.unparse(given[0])}.{name}" for name in names]
    return [statement.lineno for statement in before] if is_evident else []


@lru_cache(maxsize=8)
def _calls(text: str) -> dict[int, tuple[list[Any], int]]:
    """Return by its line each statement that is only a call, as a place in a body."""
    bodies: list[Any] = [getattr(node, "body", None) for node in ast.walk(syntax_tree(text))]
    return {
        statement.lineno: (body, index)
        for body in bodies
        for index, statement in enumerate(body if isinstance(body, list) else ())
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    }
