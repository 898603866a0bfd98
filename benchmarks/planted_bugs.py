"""How often a failed run shows the line of a planted bug among its first places.

    python dev.py python benchmarks/planted_bugs.py [--cases 300] [--seed 1] [--verbose]
    python dev.py python benchmarks/planted_bugs.py --only 17
    python dev.py python benchmarks/planted_bugs.py --diagnose
    python dev.py python benchmarks/planted_bugs.py --correct

A case is a program of planted_programs.py, of 5 to 100 qubits, with one edit of planted_edits.py
in its source text. Half are in OpenQASM and half in Python, a third have a structural bug (a loop,
a reversed register, an uncomputation or a branch), and a tenth run on the device `--noisy`. The
program must pass on `aer` before the edit. A bug that is refused, or whose run does not fail, is
drawn again, and counted.

The measure is the `places` of the first failed assertion, in the order shown, so a tie gets no
favour. The true line is the edited one: a loop's head for its bound or its direction, either of two
statements that are out of order, either copy of a line that was doubled, and for a deleted one
the line of code before or after the gap, where a lone brace is no line of code. Beside each share
stands that of a random order of the lines that add gates, with their loops' and branches' heads.

For a test, `plant(number, seed)` returns one case with the result of its run.
"""

import argparse
import importlib
import math
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from planted_edits import KINDS, SINGLE_GATE, STRUCTURAL, Source
from planted_programs import FAMILIES
from planted_sources import FORMS, LIBRARY, MAIN, REFERENCE, TEST, UNDO, width_of
from qiskit.circuit.exceptions import CircuitError

import qassay

NOISY = "ibm:fake_fez"
WANTED = {3: 0.90, 5: 0.95}
FIRST = 1, 3, 5
MAX_LINES = 400
BUGS_PER_PROGRAM = 6
PROGRAMS_PER_CASE = 500
REFERENCES = "reference", "equivalent"
# The two forms with loops are drawn twice as often as each of the others.
QASM_FORMS = [form for form in FORMS if form != "python"] + ["qasm3", "qasm3 include"]


@dataclass(frozen=True)
class Case:
    """A program's files by name. With a bug, `true_lines` are in `true_file`, counted from 1."""

    family: str
    form: str
    check: str
    width: int
    files: dict[str, str]
    backend: str = "aer"
    seed: int = 1
    kind: str = "correct"
    true_file: str = ""
    true_lines: tuple[int, ...] = ()

    @property
    def language(self):
        return "Python" if self.form == "python" else "OpenQASM"

    def sources(self):
        """Return the files that may hold a bug. Under noise, a bug keeps them Clifford."""
        return {
            name: Source(name, text, clifford=self.backend != "aer")
            for name, text in self.files.items()
            if name != REFERENCE
        }

    def is_true(self, place):
        return Path(place.file).name == self.true_file and place.line in self.true_lines

    def chance(self, first):
        """Return the chance that a random order of the gate lines has a true one so early."""
        lines = {name: source.gate_lines for name, source in self.sources().items()}
        total = sum(map(len, lines.values()))
        true = sum(line - 1 in lines[self.true_file] for line in self.true_lines)
        drawn = min(first, total)
        return 1 - math.comb(total - true, drawn) / math.comb(total, drawn)


@dataclass(frozen=True)
class Trial:
    """A case whose run failed, with the count of the bugs drawn before it, by their outcome."""

    number: int
    case: Case
    result: "qassay.Verification"
    seconds: float
    drawn_again: Counter

    @property
    def places(self):
        return next(item for item in self.result.assertions if item.verdict == "fail").places

    @property
    def rank(self):
        hits = [at for at, place in enumerate(self.places, 1) if self.case.is_true(place)]
        return min(hits, default=math.inf)


class UnbuildableError(Exception):
    """A bug stops the program from being built, as an index past a register's end does."""


@contextmanager
def loaded(case):
    """Write a case to a temporary folder, and yield its program and the function that checks it."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in case.files.items():
            Path(folder, name).write_text(text.replace(UNDO, "") + "\n", encoding="utf-8")
        if case.form != "python":
            try:
                program = qassay.load_program(Path(folder, MAIN))
            except qassay.InputError as error:
                raise UnbuildableError(error) from error
            yield program, qassay.verify
            return
        sys.path.insert(0, folder)
        try:
            with qassay.record_lines():
                test = importlib.import_module(Path(TEST).stem)
                try:
                    circuit = test.build()
                except (CircuitError, IndexError, NameError, TypeError, ZeroDivisionError) as error:
                    raise UnbuildableError(error) from error
                yield circuit, test.check
        finally:
            sys.path.remove(folder)
            for name in TEST, LIBRARY, REFERENCE:
                sys.modules.pop(Path(name).stem, None)


def run(case):
    """Return the result of a case's run, and its CPU time in seconds."""
    with loaded(case) as (program, check):
        start = time.process_time()
        result = check(program, backend=case.backend, seed=case.seed)
        return result, time.process_time() - start


def checks_of(design, form):
    language = "python" if form == "python" else "qasm"
    return [check for check in design.checks if getattr(check, language) is not None]


def written(name, design, form, check):
    """Return a correct program, or None if it has no such form of a fair length."""
    files = FORMS[form](design, check)
    if files and sum(text.count("\n") for text in files.values()) <= MAX_LINES:
        return Case(name, form, check.kind, width_of(design), files)
    return None


def kind_of(number):
    """Return the kind of bug. Of each six cases two are structural, one in each language."""
    block, place = divmod(number, 6)
    if place % 3 == 0:
        return list(STRUCTURAL)[block % len(STRUCTURAL)]
    return list(SINGLE_GATE)[(2 * block + place // 3) % len(SINGLE_GATE)]


def draw_program(number, random, noisy):
    on_device = number // 2 % 10 == 9
    name = random.choice([name for name in FAMILIES if FAMILIES[name].noisy_sizes or not on_device])
    family = FAMILIES[name]
    design = family.design(random.choice(family.noisy_sizes if on_device else family.sizes), random)
    form = "python" if number % 2 else random.choice(QASM_FORMS)
    checks = checks_of(design, form)
    # Only two cases in seven may be compared with a reference circuit.
    fitting = [check for check in checks if (check.kind in REFERENCES) == (number % 7 < 2)]
    case = written(name, design, form, random.choice(fitting or checks))
    backend = noisy if on_device else "aer"
    return case and replace(case, backend=backend, seed=random.randrange(2**31))


def draw_bugs(case, kind, random):
    """Return some cases with a bug of this kind, each at a site drawn evenly from all that fit."""
    sites = [
        (name, source, edits)
        for name, source in case.sources().items()
        for at in sorted(source.gate_lines)
        if (edits := KINDS[kind](source, at, random))
    ]
    bugs = []
    for name, source, edits in random.choices(sites, k=BUGS_PER_PROGRAM) if sites else []:
        text, lines = source.apply(random.choice(edits))
        files = {other: old.replace(UNDO, "") for other, old in case.files.items()} | {name: text}
        bug = replace(case, files=files, kind=kind, true_file=name, true_lines=tuple(lines))
        if bug not in bugs:
            bugs.append(bug)
    return bugs


def require_pass(case):
    result, seconds = run(replace(case, backend="aer"))
    if not result:
        raise AssertionError(f"A correct program does not pass:\n{listing(case)}\n{result}")
    return seconds


def plant(number, seed=1, *, noisy=NOISY):
    """Return the case of this number and seed, with its failed run, as a `Trial`."""
    random, drawn_again = Random(f"{seed} {number}"), Counter()
    for _ in range(PROGRAMS_PER_CASE):
        correct = draw_program(number, random, noisy)
        for bug in draw_bugs(correct, kind_of(number), random) if correct else []:
            try:
                result, seconds = run(bug)
            except UnbuildableError:
                drawn_again["not built"] += 1
                continue
            except qassay.QassayError:
                drawn_again["refused"] += 1
                continue
            except Exception as error:
                raise RuntimeError(f"The run of case {number} broke:\n{listing(bug)}") from error
            if result.verdict == "fail":
                require_pass(correct)
                return Trial(number, bug, result, seconds, drawn_again)
            drawn_again[result.verdict.value] += 1
    raise AssertionError(f"No bug of case {number} fails its run: {dict(drawn_again)}")


def diagnosed(trial):
    """Return whether `diagnose` repairs a case, whether it has the run's places, and its time."""
    case = trial.case
    with loaded(case) as (program, check), tempfile.TemporaryDirectory() as runs:
        if case.check in ("function", "equivalent"):
            # These circuits hold no assertion. The run's folder has the program that does.
            program = check(program, backend=case.backend, seed=case.seed, out=runs).folder
        start = time.process_time()
        try:
            found = qassay.diagnose(program)
        except qassay.InputError:
            return False, False, time.process_time() - start
        seconds = time.process_time() - start
    ours, theirs = (
        [(Path(place.file).name, place.line) for place in places[: max(FIRST)]]
        for places in (trial.places, found.places)
    )
    return bool(found.repairs), ours == theirs, seconds


def listing(case):
    rows = []
    for name, text in case.files.items():
        rows.append(f"--- {name}")
        for number, line in enumerate(text.replace(UNDO, "").split("\n"), 1):
            true = name == case.true_file and number in case.true_lines
            rows.append(f"{'>' if true else ' '}{number:4} {line}")
    return "\n".join(rows)


def summary(trial):
    case = trial.case
    lines = " or ".join(map(str, case.true_lines))
    shown = ", ".join(
        f"{'=' * place.tied}{Path(place.file).name}:{place.line}" for place in trial.places
    )
    return (
        f"{trial.number}: {case.kind} in {case.family}, {case.form}, {case.width} qubits, "
        f"{case.check}, {case.backend}, {trial.seconds:.1f} s\n"
        f"    true: {case.true_file}:{lines}; shown: {shown or 'nothing'}"
    )


def width_band(case):
    low, high = next(
        band for band in [(5, 10), (11, 20), (21, 50), (51, 100)] if case.width <= band[1]
    )
    return f"{low:2} to {high} qubits"


def share(trials, first):
    return statistics.mean(trial.rank <= first for trial in trials)


def report(trials):
    groupings = [
        lambda case: "all",
        lambda case: case.language,
        lambda case: "structural" if case.kind in STRUCTURAL else "single gate",
        lambda case: case.kind,
        lambda case: case.family,
        width_band,
        lambda case: case.form,
        lambda case: case.check,
        lambda case: case.backend,
    ]
    print(f"{'':31}{'in the first':>24}{'in random order':>27}{'CPU seconds':>19}")
    firsts = "".join(f"{first:8}" for first in FIRST)
    print(f"{'':26}cases{firsts}   {firsts}    median longest")
    for grouping in groupings:
        groups = defaultdict(list)
        for trial in trials:
            groups[grouping(trial.case)].append(trial)
        for name, group in sorted(groups.items()):
            found = "".join(f"{share(group, first):8.1%}" for first in FIRST)
            chances = (statistics.mean(t.case.chance(first) for t in group) for first in FIRST)
            seconds = [trial.seconds for trial in group]
            print(
                f"{name:26}{len(group):5}{found}   {''.join(f'{c:8.1%}' for c in chances)}"
                f"{statistics.median(seconds):10.2f}{max(seconds):8.1f}"
            )
        print()
    again = sum((trial.drawn_again for trial in trials), Counter())
    causes = ", ".join(f"{count} {cause}" for cause, count in again.most_common())
    print(f"Drawn again: {again.total()} ({causes or 'none'})")


def report_diagnoses(trials):
    groups = defaultdict(list)
    for trial in trials:
        if trial.case.kind in STRUCTURAL:
            outcome = diagnosed(trial)
            for name in "all", trial.case.language, trial.case.kind:
                groups[name].append(outcome)
    print(f"\n{'diagnose':26}cases  has a repair  the run's places  median seconds  longest")
    for name in filter(groups.__contains__, ["all", "OpenQASM", "Python", *STRUCTURAL]):
        repaired, same, seconds = zip(*groups[name], strict=True)
        print(
            f"{name:26}{len(seconds):5}{statistics.mean(repaired):14.1%}"
            f"{statistics.mean(same):18.1%}{statistics.median(seconds):16.2f}{max(seconds):9.1f}"
        )


def check_correct(seed):
    """Run every check of every family, at its least and greatest size, in a form of each kind."""
    random = Random(seed)
    for name, family in FAMILIES.items():
        seconds = []
        for size in family.sizes[0], family.sizes[-1]:
            design = family.design(size, random)
            for form in "python", "qasm3 include", random.choice(list(FORMS)[3:]):
                cases = (written(name, design, form, check) for check in checks_of(design, form))
                seconds += [require_pass(case) for case in cases if case]
        print(f"{name:26}{len(seconds):3} programs pass, in at most {max(seconds):.1f} s")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", type=int, metavar="NUMBER", help="show one case in full")
    parser.add_argument("--verbose", action="store_true", help="list those not in the first three")
    parser.add_argument("--noisy", default=NOISY, metavar="BACKEND", help="for a tenth of the runs")
    parser.add_argument("--diagnose", action="store_true", help="also diagnose the structural bugs")
    parser.add_argument("--correct", action="store_true", help="only run programs without a bug")
    args = parser.parse_args()
    if args.cases < 1:
        parser.error("--cases must be at least 1")
    if args.correct:
        check_correct(args.seed)
        return False
    trials = []
    for number in range(args.cases) if args.only is None else [args.only]:
        trial = plant(number, args.seed, noisy=args.noisy)
        trials.append(trial)
        if args.only is not None:
            print(listing(trial.case), trial.result, summary(trial), sep="\n\n")
        elif args.verbose and trial.rank > min(WANTED):
            print(summary(trial), flush=True)
    if args.only is None:
        report(trials)
    if args.diagnose:
        report_diagnoses(trials)
    return any(share(trials, first) < wanted for first, wanted in WANTED.items())


if __name__ == "__main__":
    sys.exit(int(main()))
