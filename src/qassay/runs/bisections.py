"""The files of a bisection's folder. Each of its steps is a run folder within it."""

from pathlib import Path

from qassay.configs.options import RunOptions
from qassay.costs import Cost
from qassay.errors import ExitStatus
from qassay.runs.records import Frozen, Record
from qassay.verdicts.results import Place, Verdict

REQUEST, OUTCOME = "bisect.json", "bisection.json"


class StoredProgram(Frozen):
    name: str
    text: str
    includes: dict[str, str]
    parameters: dict[str, float]


class BisectRequest(Record):
    """`bisect.json`: what was asked for."""

    backend: str
    options: RunOptions
    program: StoredProgram
    reference: StoredProgram


class LayerComparison(Frozen):
    """Whether the two programs are in the same state after a layer."""

    step: int
    layer: int
    verdict: Verdict
    reason: str
    shots: int


class Bisection(Record):
    """`bisection.json`, and what `--json` prints.

    Attributes:
        verdict: `fail` if the two part, and `pass` if they end in the same state and store the
            same.
        candidates: The layers in which they do something else. They cannot part in any other.
        layer: The first, from 1, after which their states are shown to differ. If they only
            store something else, it is None, and the lines are those that measure.
        earliest_layer: The same, unless noise left some earlier candidates undecided.
        lines: Of the program's gates in `layer` that the reference lacks. If there are none,
            the line before or at which something is missing. `include_lines` has other files'.
        places: The lines to look at, likeliest first, as the report on that layer has them.
        reference_lines: Of the reference's gates there that the program lacks.
        qubits: Those on which that layer does something else.
        rounds: How often jobs had to wait for earlier counts. A step may take several.
    """

    verdict: Verdict
    program: str
    reference: str
    backend: str
    layers: int
    candidates: tuple[int, ...]
    layer: int | None = None
    earliest_layer: int | None = None
    lines: tuple[int, ...] = ()
    include_lines: dict[str, tuple[int, ...]] = {}  # noqa: RUF012
    places: tuple[Place, ...] = ()
    reference_lines: tuple[int, ...] = ()
    qubits: tuple[str, ...] = ()
    comparisons: tuple[LayerComparison, ...] = ()
    rounds: int = 0
    cost: Cost = Cost()
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> ExitStatus:
        statuses = {Verdict.PASS: ExitStatus.OK, Verdict.FAIL: ExitStatus.FAILED}
        return statuses.get(self.verdict, ExitStatus.INCONCLUSIVE)


def step_folder(root: Path, step: int) -> Path:
    return root / f"step-{step}"


def step_folders(root: Path) -> list[Path]:
    """Return the run folders of the bisection in `root`, if it holds one."""
    found: list[Path] = []
    while (root / REQUEST).is_file() and (step_folder(root, len(found) + 1) / "run.json").is_file():
        found.append(step_folder(root, len(found) + 1))
    return found
