"""A new engine is one class and one table entry, and then serves every command."""

import copy
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from running import run_on_aer

import qassay
from qassay.equivalence import qcec
from qassay.equivalence.decision import decide
from qassay.simulation.edits import evaluation
from qassay.simulation.engines.table import ENGINES, Engine
from qassay.simulation.outcomes import OutcomeTable
from qassay.simulation.state import State


class DictionaryState(State):
    """The amplitude of each basis state, which is the set of wires that are 1."""

    def __init__(self, inputs, budget):
        super().__init__(inputs, budget)
        self.terms = {frozenset(inputs.ones()): 1}

    def after(self, gates):
        later = copy.copy(self)
        for wires, matrix, _ in (gate.without_controls() for gate in gates):
            self.budget.spend(1e-5 * len(later.terms))
            terms = defaultdict(complex)
            for ones, amplitude in later.terms.items():
                column = matrix[:, sum(1 << k for k, wire in enumerate(wires) if wire in ones)]
                for row in np.flatnonzero(column):
                    own = {wire for k, wire in enumerate(wires) if row >> k & 1}
                    terms[ones.difference(wires) | own] += amplitude * column[row]
            later.terms = {ones: value for ones, value in terms.items() if abs(value) > 1e-12}
        return later

    def outcomes(self, wires):
        bits = {wire: np.array([[wire in ones] for ones in self.terms]) for wire in wires}
        return [OutcomeTable(abs(np.array([[*self.terms.values()]]).T) ** 2, bits)]


@pytest.fixture
def add_engine():
    """Empty the table, and give the function that enters the new engine."""
    built_in = ENGINES[:]
    ENGINES.clear()
    yield lambda: ENGINES.append(Engine("dictionary", DictionaryState))
    ENGINES[:] = built_in
    decide.cache_clear()


LADDER = "qreg q[30]; ry(0.6) q[0];" + "".join(f"cx q[{k}], q[{k + 1}];" for k in range(29))


def test_it_serves_run(add_engine):
    text = LADDER + "assert q[0] == q[29]; assert-expect Z(q[29]) >= 0.9;"
    assert {a.verdict for a in run_on_aer(text, "aer:exact").assertions} == {"inconclusive"}
    add_engine()
    same, mean = run_on_aer(text, "aer:exact").assertions
    assert (same.verdict, mean.verdict) == ("pass", "fail")
    assert mean.value == pytest.approx(np.cos(0.6))


def test_it_serves_equiv(add_engine, monkeypatch):
    # Equivalence has a matrix product state of its own, which would find this difference first.
    monkeypatch.setattr("qassay.equivalence.decision._MAX_BOND", 0)
    monkeypatch.setattr("qassay.equivalence.decision._TABLE_SECONDS", 0.1)
    monkeypatch.setattr(qcec, "is_installed", lambda: False)

    def compared():
        decide.cache_clear()
        one, other = (qassay.parse_program(LADDER + end, require_assertions=False) for end in ends)
        return qassay.verify_equivalent(one, other, ["q[29]"], backend="aer:exact").assertions[0]

    ends = "t q[3]; ccx q[1], q[2], q[29];", "t q[3]; cx q[2], q[29];"
    assert compared().verdict == "inconclusive"
    add_engine()
    assert (found := compared()).verdict == "fail" and found.counterexample


def test_it_serves_score(add_engine, monkeypatch):
    text = "qreg q[3]; h q[0]; cx q[0], q[1]; cx q[1], q[2]; assert q[0] == q[2];"
    by_shortcuts = qassay.score(qassay.parse_program(text))
    monkeypatch.setattr(evaluation, "SHORTCUTS", [])
    with pytest.raises(qassay.InputError, match="too entangled"):
        qassay.score(qassay.parse_program(text))
    add_engine()
    by_engine = qassay.score(qassay.parse_program(text))
    assert 0 < by_engine.score < 1 and by_engine.score == pytest.approx(by_shortcuts.score)


def test_the_page_on_simulation_runs_and_lists_the_table():
    docs = Path(__file__).parents[2] / "docs"
    guide = (docs / "architecture.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", guide)[1], {})
    page = (docs / "simulation.md").read_text(encoding="utf-8")
    rows = re.search(r"(?s)\| Entry .*?\n\n", page)[0].splitlines()[2:-1]
    assert [row.split("|")[1].strip() for row in rows] == [engine.name for engine in ENGINES]
