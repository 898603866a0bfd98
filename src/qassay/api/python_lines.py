"""The Python lines of a circuit built without recording, where its code leaves no doubt."""

import ast
import inspect
import linecache
from collections.abc import Sequence

from qassay.api.call_stacks import syntax_tree
from qassay.language.program import SourceLine


def calling_line() -> SourceLine:
    """Return the line that called qassay."""
    frame = inspect.currentframe()
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] == "qassay":
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno) if frame else SourceLine("", 0)


def lines_before(assertion: SourceLine, names: Sequence[str], earlier: SourceLine) -> list[int]:
    """Return the line of each instruction between two assertions, or none.

    They are known only if the statements between the two call just these methods of the circuit.
    """
    since = earlier.line if earlier.file == assertion.file else 0
    for node in ast.walk(syntax_tree("".join(linecache.getlines(assertion.file)))):
        body = getattr(node, "body", ())
        statements = (s for s in body if isinstance(s, ast.Expr)) if isinstance(body, list) else ()
        calls = [s.value for s in statements if isinstance(s.value, ast.Call)]
        for circuit in (c.args[0] for c in calls if c.lineno == assertion.line and c.args):
            own = [
                (call.func.attr, call.lineno)
                for call in calls
                if since < call.lineno < assertion.line
                and isinstance(call.func, ast.Attribute)
                and ast.dump(call.func.value) == ast.dump(circuit)
            ]
            return [line for _, line in own] if [name for name, _ in own] == [*names] else []
    return []
