"""What every page and plot shares: the templates, with users' text always escaped."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from qassay.reports import answers
from qassay.reports.text import printable
from qassay.verdicts.results import Verdict
from qassay.wording import at_point, percent

# Each verdict has a sign too, for readers who cannot tell the colours apart.
SIGNS: dict[str, str] = {
    Verdict.PASS: "✓",
    Verdict.FAIL: "✗",
    Verdict.INCONCLUSIVE: "?",
    Verdict.ERROR: "!",
    answers.DEVICE: "▲",
}
COLOURS: dict[str, str] = {
    Verdict.PASS: "#1a7f37",
    Verdict.FAIL: "#cf222e",
    Verdict.INCONCLUSIVE: "#9a6700",
    Verdict.ERROR: "#8250df",
    answers.DEVICE: "#0960c4",
}


def xml_safe(text: str) -> str:
    """Return `text` with every character that XML forbids spelt out."""
    return re.sub("[\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], printable(text))


def one_line(text: str, width: int) -> str:
    r"""Return `text` on one line of at most `width` characters.

    Examples:
        >>> one_line("assert-eq q {\n  1, 0, 0, 1\n}", 20)
        'assert-eq q { 1, 0,…'
    """
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def tail(name: str, width: int) -> str:
    """Return the end of a long path or ARN, which is what tells it from others."""
    return name if len(name) <= width else "…" + name[1 - width :]


def _finalize(value: object) -> object:
    return xml_safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("qassay.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        signs=SIGNS, colours=COLOURS, answers=answers, percent=percent, at_point=at_point
    )
    environment.filters.update(one_line=one_line, tail=tail, thousands="{:,}".format)
    return environment


def render(template: str, **values: object) -> str:
    """Return a file of templates/, filled in."""
    return _environment().get_template(template).render(values)
