"""The words of a condition or an observable, and the registers that they name."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from qassay.errors import InputError
from qassay.language.conditions import Operand
from qassay.language.limits import MAX_NESTING

Resolve = Callable[[str], Operand]
"""Returns the operand that a word such as `q[1:2]` names, or raises `InputError`."""

_WORD = re.compile(
    r"""0[bBxXoO]\w+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*|"[^"]*"|\w+(?: ?\[[^\]]*\])?"""
    r"|\*\*|<<|>>|[<>=!]=|&&|\|\||\S"
)


def is_name(word: str) -> bool:
    return bool(re.match(r"[^\W\d]", word))


class Tokens:
    """A text being read from left to right. Past its end, each word is empty."""

    def __init__(self, text: str, resolve: Resolve) -> None:
        self.words: list[str] = words(text)
        self.resolve = resolve
        self.at = self.depth = 0

    @property
    def next(self) -> str:
        return self.words[self.at] if self.at < len(self.words) else ""

    def take(self) -> str:
        word = self.next
        self.at += 1
        return word

    def skip(self, *wanted: str) -> str:
        """Take the next word if it is one of these."""
        return self.take() if self.next in wanted else ""

    def expect(self, wanted: str) -> None:
        if (word := self.take()) != wanted:
            raise unexpected(word, repr(wanted) if wanted else "an operator or a semicolon")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InputError(f"this expression nests deeper than the limit of {MAX_NESTING}.")
        yield
        self.depth -= 1


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def unexpected(word: str, wanted: str) -> InputError:
    hints = {"=": "==", "and": "&&", "or": "||", "not": "!"}
    hint = f" Write {hints[word]} for it." if word in hints else ""
    found = f"{word!r:.40}" if word else "the end"
    return InputError(f"expected {wanted}, but found {found}.{hint}")


def replace_words(text: str, new: Mapping[str, str]) -> str:
    """Return `text` with some of its words replaced, but for the names of what it calls."""

    def replaced(word: re.Match[str]) -> str:
        is_called = text[word.end() : word.end() + 2].lstrip().startswith("(")
        return word[0] if is_called else new.get(word[0], word[0])

    return _WORD.sub(replaced, text)
