"""Noting the call stack cheaply, and reading it later as the lines of the user's own code."""

import ast
import inspect
import linecache
import re
import sysconfig
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Literal, TypeAlias

from qassay.language.program import SourceLine

Stack: TypeAlias = tuple[Any, ...]
"""The innermost frame's code, its offset, and its caller's stack. A line is slow to ask for."""

NO_STACK: Stack = None, 0, None

Stacks: TypeAlias = tuple[Stack, ...]
"""Those that brought one gate to its place, such as a `compose` and then the gate's own call."""

innermost: dict[FrameType, Stack] = {}
"""The frame that was last asked about, with its callers, which stand still while it runs."""

_outer: dict[FrameType, Stack] = {}
"""The same for the frames that led there, outermost first."""

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_TOOLS = re.compile(
    r"-packages/(_?pytest|pluggy|hypothesis|IPython|prefect|numpy|scipy|click|typer|braket|cirq"
    r"|pennylane|qiskit_(aer|algorithms|braket_provider|ibm_runtime|qasm3_import))/"
)
_COMPREHENSIONS = "<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"
_BLOCKS: dict[str, Literal["loop", "branch"]] = {
    "for_loop": "loop",
    "while_loop": "loop",
    "if_test": "branch",
    "switch": "branch",
}


def stack_of(frame: FrameType) -> Stack:
    """Return the stack that ends in a frame."""
    return frame.f_code, frame.f_lasti, innermost.get(frame) or callers_for(frame)


def callers_for(frame: FrameType) -> Stack:
    """Return the stack of a frame's caller, and note it as the `innermost`."""
    back = frame.f_back
    callers = (back.f_code, back.f_lasti, _outer.get(back) or _walk(back)) if back else NO_STACK
    innermost.clear()
    if not frame.f_code.co_flags & _RESUMABLE:
        innermost[frame] = callers
    return callers


def forget_frames(*_: object) -> None:
    """Let go of the latest frames, and so of their variables."""
    innermost.clear()
    _outer.clear()


def _walk(frame: FrameType) -> Stack:
    """Return the stack of a frame's caller. Only the frames that are new are walked."""
    callers: Any = None
    known: Any = frame.f_back
    new = [frame]
    while known and not (callers := _outer.get(known)):
        new.append(known)
        known = known.f_back
    # The frames after the known one have returned, so their variables are let go.
    try:
        while _outer.popitem()[0] is not known:
            pass
        _outer[known] = callers
    except KeyError:  # None is known, or another thread has dropped it.
        pass
    while new:
        callers = (known.f_code, known.f_lasti, callers) if known else NO_STACK
        if not (known := new.pop()).f_code.co_flags & _RESUMABLE:
            _outer[known] = callers
    return callers  # type: ignore[no-any-return]


@cache
def _is_own(file: str) -> bool:
    """Return whether a file is the user's, and not Python's, Qiskit's, qassay's or a tool's."""
    path, specs = Path(file), (find_spec(name) for name in ("qiskit", "qassay"))
    if any(path.is_relative_to(Path(str(spec and spec.origin)).parent) for spec in specs):
        return False
    if "-packages/" in path.as_posix():
        return not _TOOLS.search(path.as_posix())
    return not (file.startswith("<frozen") or path.is_relative_to(sysconfig.get_path("stdlib")))


@lru_cache(maxsize=32)
def syntax_tree(text: str) -> ast.Module:
    """Return a file's tree, which is empty if the file cannot be parsed."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.parse("")


def source_line(file: str, line: int, kind: Any = "call") -> SourceLine:
    """Return a line with its code, and with its file as seen from the working directory."""
    path, here = Path(file), Path.cwd()
    shown = str(path.relative_to(here)) if path.is_relative_to(here) else file
    shown = shown.encode(errors="backslashreplace").decode()
    return SourceLine(shown, line, linecache.getline(file, line).strip(), kind)


def _heads(node: ast.AST, line: int, blocks: dict[str, str]) -> Iterator[tuple[int, str]]:
    """Yield the heads of the blocks around a line, outermost first. A function's has no kind.

    Args:
        blocks: The kind of each name that opens one, such as `if_test` and what its `as` binds.
    """
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        yield node.lineno, ""
    elif isinstance(node, ast.For | ast.While) and line <= (node.body[-1].end_lineno or 0):
        yield node.lineno, "loop"
    for part in getattr(node, "generators", ()):
        yield part.target.lineno, "loop"
    for item in getattr(node, "items", ()):
        if kind := blocks.get(_opened_by(item)):
            yield item.context_expr.lineno, kind
    for child in ast.iter_child_nodes(node):
        for item in getattr(child, "items", ()):
            if isinstance(item.optional_vars, ast.Name) and _opened_by(item) in blocks:
                blocks[item.optional_vars.id] = "branch"
        if getattr(child, "lineno", 0) <= line <= getattr(child, "end_lineno", line):
            yield from _heads(child, line, blocks)


def _opened_by(item: ast.withitem) -> str:
    opener = getattr(item.context_expr, "func", item.context_expr)
    return str(getattr(opener, "attr", None) or getattr(opener, "id", ""))


class _StackReader:
    """Turns stacks into lines. The many gates of a loop share one reading."""

    def __init__(self) -> None:
        self._tables: dict[int, list[tuple[int, int, int | None]]] = {}
        self._places: dict[tuple[str, int], tuple[SourceLine, ...]] = {}
        self._read: dict[tuple[int, int, int], list[tuple[SourceLine, ...]]] = {}

    def frames(self, stack: Stack) -> list[tuple[SourceLine, ...]]:
        """Return the user's frames, outermost first, each as its heads and then its call."""
        if (key := (id(stack[0]), stack[1], id(stack[2]))) not in self._read:
            self._read[key] = [*self._walk(stack)][::-1]
        return self._read[key]

    def _walk(self, stack: Stack) -> Iterator[tuple[SourceLine, ...]]:
        called, is_found = None, False
        while stack[0]:
            code, offset, stack = stack
            if _is_own(code.co_filename):
                if called and not is_found and not _adds_for_its_caller(called):
                    return
                if not (called and called.co_name in _COMPREHENSIONS and is_found):
                    yield self._place(code, offset)
                is_found = True
            # Who first imports a module, or first asks for a definition, is a matter of chance.
            if code.co_name in ("<module>", "_define", "_build") or "_pytest" in code.co_filename:
                return
            called = code

    def _place(self, code: CodeType, offset: int) -> tuple[SourceLine, ...]:
        table = self._tables.get(id(code)) or self._tables.setdefault(id(code), [*code.co_lines()])
        line = table[bisect_right(table, offset, key=lambda row: row[0]) - 1][2] or 0
        if (key := (file := code.co_filename, line)) not in self._places:
            tree = syntax_tree("".join(linecache.getlines(file)))  # Or a notebook's cell.
            around = [*_heads(tree, line, dict(_BLOCKS))]
            heads = [*takewhile(lambda head: head[1], reversed(around))][::-1]
            self._places[key] = tuple(source_line(file, *at) for at in (*heads, (line, "call")))
        return self._places[key]


def _adds_for_its_caller(code: CodeType) -> bool:
    """Return whether a tool's function adds to the user's circuit, and builds none of its own."""
    name = code.co_qualname
    return name.startswith(("QuantumCircuit.", "takes_braket.")) or name.endswith(".recorded")


def source_lines(stacks: Mapping[int, Stacks]) -> dict[int, tuple[SourceLine, ...]]:
    """Return the user's lines in each of a circuit's stacks, outermost first.

    The outer calls that all share, such as `main()`, say nothing and are left out.
    """
    reader = _StackReader()
    read = {key: [*filter(None, map(reader.frames, own))] for key, own in stacks.items()}
    distinct = {id(frames): frames for own in read.values() for frames in own}.values()
    levels = zip(*(frames[:-1] for frames in distinct), strict=False)
    shared = len([*takewhile(lambda level: len({*level}) == len(level[0]) == 1, levels)])
    return {key: _joined(own, shared) for key, own in read.items() if own}


def _joined(stacks: Sequence[list[tuple[SourceLine, ...]]], shared: int) -> tuple[SourceLine, ...]:
    *outer, last = (line for frames in stacks for frame in frames[shared:] for line in frame)
    return *dict.fromkeys(line for line in outer if line != last), last
