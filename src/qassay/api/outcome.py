"""What `verify` and `check` return."""

from dataclasses import dataclass
from pathlib import Path

from qassay.reports.terminal import describe_result
from qassay.verdicts.results import AssertionResult, Result, Verdict


@dataclass(frozen=True, repr=False)
class Verification:
    """The verdict on one program or slice. It is true only if every assertion passed.

    Attributes:
        result: As in `report.json`.
        source: The OpenQASM to which line numbers refer.
        folder: The run folder, if it was kept.
    """

    result: Result
    source: str
    folder: Path | None

    @property
    def verdict(self) -> Verdict:
        """`pass`, `fail` or `inconclusive`."""
        return self.result.verdict

    @property
    def assertions(self) -> tuple[AssertionResult, ...]:
        """The verdict on each assertion, in order of execution."""
        return self.result.assertions

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS and not self.result.device_failure

    def __repr__(self) -> str:
        lines = describe_result(self.result, self.source.split("\n"))
        return "\n".join(line.plain for line in lines)

    def _repr_html_(self) -> str:
        from qassay.reports.pages import render  # Here, so that `qassay check` need not load Jinja.

        return render("verification.html", result=self.result, lines=self.source.split("\n"))
