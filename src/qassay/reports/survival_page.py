"""A study's analysis as one offline page."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qassay.files import write_text
from qassay.mutation.circuit_files import natural_order
from qassay.mutation.gates import GATE_TYPES
from qassay.mutation.study import survival
from qassay.mutation.study.folder import StudiedCircuit, StudySummary
from qassay.mutation.study.survival import Correlation, Tally, correlate, tally_by
from qassay.reports.pages import render
from qassay.reports.survival_text import rate_percent

MAX_ROWS = 60
"""A plot with more algorithms or groups shows those with the most mutants."""

MAX_CIRCUITS = 1000
TOP_TRIPLES = 5
FEW_MUTANTS = 10

LABELS = {
    "operator": "Operator",
    "decile": "Position",
    "gate": "Gate",
    "gate_type": "Gate type",
    "gate_size": "Gate size",
    "dominance": "Dominance",
    "group": "Group",
    "algorithm": "Algorithm",
}

METRICS = {
    "qubits": "Qubits",
    "gates": "Gates",
    "measurements": "Measurements",
    "depth": "Depth",
    "single_qubit_gates": "Single-qubit gates",
    "multi_qubit_gates": "Multi-qubit gates",
    "entangled_qubits": "Entangled qubits",
}


@dataclass(frozen=True)
class Scatter:
    """Survival against one metric. An x runs from 0 at `low` to 1 at `high`, and a y is a rate.

    Attributes:
        line: The least-squares line's heights at its two ends.
    """

    title: str
    low: int
    high: int
    points: list[tuple[float, float, StudiedCircuit]]
    correlation: Correlation | None
    line: tuple[float, float] | None


class Analysis:
    """The page's plots, with or without the equivalent mutants."""

    def __init__(self, summary: StudySummary, rates: pa.Table, *, equivalents: bool) -> None:
        self._rates = rates
        self.of = (lambda tally: tally) if equivalents else Tally.faults
        self._circuits = [c for c in summary.circuits if self.of(c.tally).mutants]
        self.tallies, self.values = cache(self._count), cache(self._values)

    def _count(self, *by: str) -> dict[tuple[Any, ...], Tally]:
        tallies = {key: self.of(tally) for key, tally in tally_by(self._rates, *by).items()}
        return {key: tally for key, tally in tallies.items() if tally.mutants}

    def _values(self, name: str) -> list[Any]:
        """Return those values of a characteristic that are shown, in order."""
        tallies = self.tallies(name)
        commonest = sorted(tallies, key=lambda key: -tallies[key].mutants)[:MAX_ROWS]
        shown = sorted((value for (value,) in commonest), key=lambda v: natural_order(str(v)))
        return sorted(shown, key=GATE_TYPES.__getitem__) if name == "gate" else shown

    def hidden(self, name: str) -> int:
        """Return how many values of a characteristic are too rare to be shown."""
        return max(len(self.tallies(name)) - MAX_ROWS, 0)

    def bars(self, name: str) -> list[tuple[str, Tally]]:
        """Return each value's label and tally, highest survival first. Positions stay in order."""
        rows = [(label(name, value), self.tallies(name)[value,]) for value in self.values(name)]
        return rows if name == "decile" else sorted(rows, key=lambda row: -(row[1].rate or 0))

    def triples(self, view: str, *, highest: bool) -> list[tuple[str, Tally]]:
        """Return the operator, gate and position with which survival is highest, or lowest."""
        tallies = self.tallies("operator", view, "decile")
        enough = {key: tally for key, tally in tallies.items() if tally.mutants >= FEW_MUTANTS}
        sign = -1 if highest else 1
        pool = enough if len(enough) >= 2 * TOP_TRIPLES else tallies
        ranked = sorted(
            (item for item in pool.items() if item[1].rate != (0 if highest else 1)),
            key=lambda item: (sign * (item[1].rate or 0), -item[1].mutants, item[0]),
        )
        return [(f"{op} {gate} at {at}%", t) for (op, gate, at), t in ranked[:TOP_TRIPLES]]

    def scatters(self) -> list[Scatter]:
        return [self._scatter(metric) for metric in METRICS]

    def _scatter(self, metric: str) -> Scatter:
        values = [getattr(circuit.metrics, metric) for circuit in self._circuits]
        tallies = [self.of(circuit.tally) for circuit in self._circuits]
        low, high = min(values, default=0), max(values, default=0)
        xs = [(value - low) / (high - low) if high > low else 0.5 for value in values]
        ys = [tally.rate or 0.0 for tally in tallies]
        correlation, line = correlate(values, tallies), None
        if correlation:
            slope, start = np.polyfit(xs, ys, 1)
            line = float(start), float(start + slope)
        points = list(zip(xs, ys, self._circuits, strict=True))
        shown = points[:: 1 + len(points) // MAX_CIRCUITS]
        return Scatter(METRICS[metric], low, high, shown, correlation, line)


def label(name: str, value: object) -> str:
    return f"{value}%" if name == "decile" else str(value)


def write_study_page(path: Path, summary: StudySummary, rates: pa.Table) -> None:
    """Write the page for a study with these counts."""
    views = {
        name: Analysis(summary, rates, equivalents=name == "all") for name in ("all", "faults")
    }
    filters = summary.options.selection.model_dump(mode="json", exclude_defaults=True)
    filters.pop("seed", None)
    page = render(
        "study.html",
        summary=summary,
        filters=filters,
        views={name: view for name, view in views.items() if view.of(summary.tally).mutants},
        classes=survival.CLASSES,
        extremes=list(product(survival.GATE_VIEWS, (True, False))),
        labels=LABELS,
        label=label,
        few=FEW_MUTANTS,
        max_circuits=MAX_CIRCUITS,
        percent=rate_percent,
    )
    write_text(path, page)
