"""Follows a page of the manual as its reader would, and compares the output that the page shows.

Every fenced block is one of these, and any other is an error:

| Block | Is |
|---|---|
| `console` | Commands after `$ `, each followed by its standard output |
| `sh` | Commands whose output is not shown |
| `python` or `qasm` that opens with a comment such as `# adder.py` | A file, which is saved |
| Any other `python` | A whole script. A `text` block straight after it is what it prints |
| Any other `qasm` | Lines quoted, in order, from a file that a command of the page is given |

A command must exit with 0, unless its comment says `exits with N`. Output is compared exactly, but
for what `VARYING` lists, and a line of `...` stands for any number of lines.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from difflib import SequenceMatcher

GAP = "..."
VARYING = [
    (r"qassay-runs/\d{8}-\d{6}-\w+", "qassay-runs/TIME-ID"),
    (r"\bin \d+\.\d+s\b( \(\d+:\d\d:\d\d\))?", "in SECONDS"),
]
PROGRAMS = {
    "python dev.py qassay": [sys.executable, "-m", "qassay"],  # dev.py only adds the set-up.
    "qassay": [sys.executable, "-m", "qassay"],
    "pytest": [sys.executable, "-m", "pytest"],
    "python": [sys.executable],
    "cp": ["cp"],
}


@dataclass(frozen=True)
class Block:
    language: str
    start: int  # The index in the page of the line after the opening fence.
    lines: list[str]

    def saved_as(self):
        named = re.fullmatch(r"(?:#|//) (\w+\.(?:py|qasm))", self.lines[0] if self.lines else "")
        return named and named[1]


@dataclass(frozen=True)
class Output:
    """What a page shows from its line with the index `start`, and what was really printed."""

    start: int
    shown: list[str]
    printed: list[str]

    def agrees(self):
        parts = (
            "(?:.*\n)*" if line == GAP else re.escape(steady(line) + "\n") for line in self.shown
        )
        return bool(re.fullmatch("".join(parts), "".join(f"{steady(x)}\n" for x in self.printed)))

    def renewed(self):
        """Return the printed lines, with gaps as near as can be to where the page has them."""
        parts = [[]]
        for line in self.shown:
            if line == GAP:
                parts.append([])
            else:
                parts[-1].append(line)
        lines, done = [], 0
        for number, part in enumerate(parts):
            is_first, is_last = number == 0, number == len(parts) - 1
            if done == len(self.printed) or not (part or (is_first and is_last)):
                continue
            first = 0 if is_first else self.start_of(part, done)
            end = len(self.printed) if is_last else self.end_of(part, first)
            lines += [GAP] * (first > done) + self.printed[first:end]
            done = end
        return lines + [GAP] * (done < len(self.printed))

    def start_of(self, part, earliest):
        starts = range(earliest, len(self.printed))
        return max(starts, key=lambda k: likeness(part[:1], self.printed[k : k + 1]))

    def end_of(self, part, start):
        ends = range(start + 1, len(self.printed) + 1)
        return max(ends, key=lambda k: likeness(part, self.printed[start:k]))


def likeness(lines, others):
    words, other_words = " ".join(lines).split(), " ".join(others).split()
    return SequenceMatcher(None, words, other_words, autojunk=False).ratio()


def steady(line):
    for pattern, name in VARYING:
        line = re.sub(pattern, name, line)
    return line.rstrip()


def blocks_of(lines):
    fences = [k for k, line in enumerate(lines) if line.lstrip().startswith(("```", "~~~"))]
    for opening, closing in zip(fences[::2], fences[1::2], strict=True):
        yield Block(lines[opening].removeprefix("```"), opening + 1, lines[opening + 1 : closing])


class Reader:
    """Does what one page says, in a folder. It leaves out only the commands in `not_run`."""

    def __init__(self, page, folder, not_run=()):
        self.page, self.folder, self.not_run = page, folder, not_run
        self.lines = page.read_text(encoding="utf-8").splitlines()
        self.outputs = []
        self.given = []  # The text of each file that a command named.
        self.unused = set()  # Saved files that nothing has named or imported yet.

    def follow(self):
        blocks, quotes = list(blocks_of(self.lines)), []
        while blocks:
            block = blocks.pop(0)
            if block.language in ("console", "sh"):
                self.run_commands(block)
            elif block.language in ("python", "qasm") and block.saved_as():
                self.save(block)
            elif block.language == "python":
                has_output = blocks and blocks[0].language == "text"
                self.run_script(block, blocks.pop(0) if has_output else None)
            elif block.language == "qasm":
                quotes.append(block)
            else:
                self.fail(block.start, "This block is neither run nor the output of a script.")
        for block in quotes:
            if not any(is_quoted(block.lines, text) for text in self.given):
                self.fail(block.start, "These lines are from no file that the page runs.")
        if self.unused:
            self.fail(0, f"Nothing runs {sorted(self.unused)}.")

    def save(self, block):
        name = block.saved_as()
        if name in self.unused:
            self.fail(block.start, f"{name} is replaced before anything has run it.")
        (self.folder / name).write_text("\n".join(block.lines) + "\n", encoding="utf-8")
        self.unused.add(name)

    def use(self, name):
        """Note that a file is run, and with it the saved files that it imports."""
        self.unused.discard(name)
        text = (self.folder / name).read_text(encoding="utf-8")
        self.given.append(text)
        for module in re.findall(r"^(?:from|import) (\w+)", text, re.M):
            if (self.folder / f"{module}.py").is_file():
                self.use(f"{module}.py")

    def run_script(self, block, shown):
        (self.folder / "example.py").write_text("\n".join(block.lines) + "\n", encoding="utf-8")
        printed = self.run(block.start, "python example.py")
        if shown:
            self.outputs.append(Output(shown.start, shown.lines, printed))
        elif printed:
            self.fail(block.start, f"The page does not show what this prints: {printed}")

    def run_commands(self, block):
        is_shown = block.language == "console"
        starts = [k for k, line in enumerate(block.lines) if line.startswith("$ " * is_shown)]
        if starts[:1] != [0]:
            self.fail(block.start, "This block does not begin with a command.")
        for start, end in zip(starts, [*starts[1:], len(block.lines)], strict=True):
            command, at = block.lines[start].removeprefix("$ "), block.start + start + 1
            if not is_shown and command.partition(" #")[0].strip() in self.not_run:
                continue
            printed = self.run(at, command)
            if is_shown:
                self.outputs.append(Output(at, block.lines[start + 1 : end], printed))

    def run(self, line, command):
        program = next((name for name in PROGRAMS if command.startswith(f"{name} ")), None)
        if program is None:
            self.fail(line, f"There is no way to run: {command}")
        words = shlex.split(command.removeprefix(program), comments=True)
        for word in words:
            if program != "cp" and (self.folder / word).is_file():
                self.use(word)
        # A reader's terminal has none of this test run's settings.
        names = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "CI"))}
        names |= {"COLUMNS": "110", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [*PROGRAMS[program], *words],
            cwd=self.folder,
            env=names,
            capture_output=True,
            encoding="utf-8",
        )
        stated = re.search(r"#.*exits with (\d)", command)
        if done.returncode != int(stated[1] if stated else 0):
            self.fail(
                line, f"{command}\nexited with {done.returncode}.\n{done.stdout}{done.stderr}"
            )
        text = done.stdout.replace(f"{self.folder.resolve()}{os.sep}", "")
        return [printed.rstrip() for printed in text.rstrip().splitlines()]

    def compare(self):
        for output in self.outputs:
            if not output.agrees():
                shown, printed = "\n".join(output.shown), "\n".join(output.printed)
                self.fail(output.start, f"The page shows:\n{shown}\n\nIt prints:\n{printed}")

    def rewrite(self):
        """Put what was printed in place of each shown output that differs from it."""
        if self.page.read_text(encoding="utf-8").splitlines() != self.lines:
            self.fail(0, "The page was edited while its examples ran.")
        lines = list(self.lines)
        for output in reversed(self.outputs):
            if not output.agrees():
                lines[output.start : output.start + len(output.shown)] = output.renewed()
        self.page.write_text("\n".join(lines) + "\n", encoding="utf-8")

    def fail(self, line, message):
        raise AssertionError(f"{self.page.name}:{line}: {message}")


def is_quoted(lines, text):
    remaining = iter(text.splitlines())
    return all(line in remaining for line in lines if line != "// ...")
