"""What every page and plot shares: the templates, with users' text always escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from qassay.reports import answers, places
from qassay.reports.text import one_line, tail, xml_safe
from qassay.verdicts.results import Verdict
from qassay.wording import at_point, percent

COLOURS: dict[str, str] = {
    Verdict.PASS: "#1a7f37",
    Verdict.FAIL: "#cf222e",
    Verdict.INCONCLUSIVE: "#9a6700",
    Verdict.ERROR: "#8250df",
    answers.DEVICE: "#0960c4",
}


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
        places=places,
        signs=answers.SIGNS,
        colours=COLOURS,
        answers=answers,
        percent=percent,
        at_point=at_point,
    )
    environment.filters.update(one_line=one_line, tail=tail, thousands="{:,}".format)
    return environment


def render(template: str, **values: object) -> str:
    """Return a file of templates/, filled in."""
    return _environment().get_template(template).render(values)
