"""A program with a few tokens changed is read, or refused as input. Nothing else escapes."""

import random
import re

import pytest
from running import EXAMPLES
from test_docs import blocks

from qassay import InputError, parse_program

TEXTS = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLES.glob("*.qasm"))]
PROGRAMS = [
    re.findall(r"//%|\s+|[\w$.]+|.", re.sub(r"// .*", "", text))
    for text in (*TEXTS, *blocks("dialects.md", "qasm"))
]
ODD = ["", "-1", "1e999", "99999999999", "**", "1/0", "$0", "0b", '""', "def", "end", "break"]


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_program_is_read_or_refused(seed):
    generator, refused = random.Random(seed), 0
    for _ in range(1_000):
        tokens = [*generator.choice(PROGRAMS)]
        places = [k for k, token in enumerate(tokens) if token.strip()]
        for place in generator.sample(places, generator.randint(1, 2)):
            new = generator.choice(generator.choice([ODD, tokens, generator.choice(PROGRAMS)]))
            tokens[place] = generator.choice([new, f"{tokens[place]} {new}"])
        try:
            parse_program("".join(tokens), require_assertions=False)
        except InputError as error:
            assert str(error).startswith("program.qasm")
            refused += 1
    assert 500 < refused < 1_000
