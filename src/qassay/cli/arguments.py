"""Declaring the flags that several commands share, and reading what they were given."""

from __future__ import annotations

import argparse
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from qassay.configs.options import RunOptions, Topic
    from qassay.language.sweeps import SweepPoint

_MAX_WHOLE = 2**63 - 1
_SHORT_FLAGS = {"p_value": ["-p"]}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_RANGES = {(("gt", 0), ("lt", 1)): "between 0 and 1", (("ge", 0),): "an amount of zero or more"}


class CommandParser(argparse.ArgumentParser):
    """The parser of one command. Its `how` keywords are those of `add_argument`."""

    _topics: tuple[Topic, ...] | None = None

    def add_file(self, *names: str, **how: Any) -> None:
        self.add_argument(*names, type=Path, metavar="FILE", **how)

    def add_folder(self, *names: str, **how: Any) -> None:
        self.add_argument(*names, type=Path, metavar="DIR", **how)

    def add_count(self, *names: str, most: int = _MAX_WHOLE, **how: Any) -> None:
        self.add_argument(*names, type=whole_number(1, most), metavar="N", **how)

    def add_switch(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", help=help)

    def add_json(self) -> None:
        self.add_switch("--json", "print one JSON document")

    def add_report_forms(self) -> None:
        self.add_json()
        self.add_file("--junit", help="also write JUnit XML, for CI")
        self.add_file("--sarif", help="also write SARIF, to mark lines in a pull request or editor")

    def add_direct(self) -> None:
        self.add_switch("--direct", "run in this process, with no Prefect server")

    def add_dry_run(self) -> None:
        self.add_switch("--dry-run", "print the cost and the chance of a pass, and submit nothing")

    def add_parameters(self, *, sweeps: bool = False) -> None:
        more = "; 0.1,0.2,0.3 or FIRST:LAST:COUNT sweeps it" if sweeps else ""
        self.add_argument(
            "--param",
            dest="parameters",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help=f"the value of an `input`, such as theta=pi/4{more}; may be repeated",
        )

    def add_options(self, *topics: Topic, **texts: str) -> None:
        """Add the options of a run on these topics, or all, some with the command's own help.

        They become flags only once the command is chosen, since they come from pydantic models,
        and loading those would double the time of `qassay --help`.
        """
        self._topics, self._texts = topics, texts

    def parse_known_args(self, *args: Any, **keywords: Any) -> Any:
        if self._topics is not None:
            from qassay.configs.options import option_fields

            for name, field in option_fields(*self._topics).items():
                self._add_option(name, field)
            self._topics = None
        return super().parse_known_args(*args, **keywords)

    def _add_option(self, name: str, field: FieldInfo) -> None:
        from qassay.configs.options import trait

        types = get_args(field.annotation) or (field.annotation,)
        words = get_args(types[0]) or types
        bounds = {k: getattr(m, k) for m in field.metadata for k in _BOUNDS if hasattr(m, k)}
        flag, text = name.replace("_", "-"), self._texts.get(name, field.description or "")
        how: dict[str, Any] = {"metavar": trait(field, "metavar")}
        if bool in types:
            flag = f"no-{flag}" if field.default else flag
            how = {"action": "store_const", "const": not field.default}
        elif isinstance(words[0], str):
            how = {"choices": words}
        elif int in types:
            how["type"] = whole_number(bounds.get("ge", 0), bounds.get("le", _MAX_WHOLE))
        elif float in types:
            how["type"] = real_number(_RANGES.get(tuple(bounds.items()), ""), **bounds)
        elif name == "calibration":
            how["default"] = argparse.SUPPRESS  # One given before the command's name must survive.
        if field.default is not None and bool not in types:
            text += f" (default {field.default})"
        flags = [*_SHORT_FLAGS.get(name, []), f"--{flag}"]
        self.add_argument(*flags, dest=name, help=text.replace("%", "%%"), **how)


def real_number(wanted: str = "", /, **bounds: float) -> Callable[[str], float]:
    """Return a parser of finite numbers within the bounds `gt`, `ge`, `lt` and `le`."""
    wanted = wanted or " and ".join(f"{_BOUNDS[key]} {bound:,}" for key, bound in bounds.items())

    def number(text: str) -> float:
        value = float(text)
        if math.isfinite(value) and all(getattr(operator, k)(value, b) for k, b in bounds.items()):
            return value
        raise argparse.ArgumentTypeError(f"{text} is not {wanted or 'finite'}")

    return number


def whole_number(low: int, high: int = _MAX_WHOLE) -> Callable[[str], int]:
    """Return a parser of whole numbers in a closed range."""

    def integer(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:,} to {high:,}")
        return int(text)

    return integer


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of these flags that have a value, as the API's keywords."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def given_keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return these flags, the options of a run and the one `--param` point, as `given` does."""
    from qassay.configs.options import option_fields

    point = {"parameters": given_point(args)} if "parameters" in args else {}
    return given(args, *names, *option_fields()) | point


def given_options(args: argparse.Namespace) -> RunOptions:
    """Return the options of a run, as the command line changes them."""
    from qassay.configs.options import option_fields, options_from

    return options_from(given(args, *option_fields()))


def given_points(args: argparse.Namespace) -> list[SweepPoint]:
    from qassay.language.sweeps import points_of_flags

    return points_of_flags(args.parameters)


def given_point(args: argparse.Namespace) -> SweepPoint:
    from qassay.language.sweeps import only_point

    return only_point(given_points(args))
