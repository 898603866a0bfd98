"""Checking the counts that a backend returns, and storing them."""

import json
import random
from collections.abc import Sequence

from qassay.circuits.model import Counts
from qassay.files import replacing, write_model
from qassay.providers.protocol import Request, UnusableResultsError
from qassay.runs.folder import Pair
from qassay.runs.records import PlannedSlice, StoredCounts


def check_counts(returned: Sequence[Counts], request: Request) -> None:
    """Raise `UnusableResultsError` unless `returned` can be the results of `request`.

    Fewer shots than were asked for are accepted, since some devices discard shots.
    """
    if len(returned) != len(request.executables):
        raise UnusableResultsError(
            f"It returned {len(returned)} results for {len(request.executables)} circuits."
        )
    for counts, executable in zip(returned, request.executables, strict=True):
        if any(shots < 0 or shots != int(shots) for shots in counts.values()):
            raise UnusableResultsError("It returned counts that are not whole numbers of shots.")
        if not 0 < sum(counts.values()) <= request.shots:
            raise UnusableResultsError(
                f"It returned {sum(counts.values()):,} shots, but {request.shots:,} were asked for."
            )
        written = {bit for op in executable.circuit.operations for bit in op.clbits}
        unwritten = ~sum(1 << bit for bit in written)
        if any(outcome & unwritten for outcome in counts):
            raise UnusableResultsError("It returned a 1 in a bit that nothing measures.")


def store_counts(pair: Pair, planned: PlannedSlice, counts: Counts) -> None:
    """Write a slice's results. The counts file comes last, since it marks the slice as done."""
    counts = {int(outcome): int(shots) for outcome, shots in counts.items() if shots}
    if pair.entry.options.per_shot:
        tested = [(i, name) for i, name in enumerate(planned.bits) if name.startswith("test_")]
        shots = []
        for outcome in sorted(counts):
            shots += [json.dumps({name: outcome >> i & 1 for i, name in tested})] * counts[outcome]
        # Shuffled, so that the first shots of the file are a fair sample too.
        random.Random(pair.entry.options.seed).shuffle(shots)
        with replacing(pair.per_shot_path(planned.number)) as path:
            path.write_text("[\n" + ",\n".join(shots) + "\n]\n", encoding="utf-8", newline="\n")
    stored = StoredCounts.of(counts, slice_id=planned.id, bits=planned.bits)
    write_model(pair.counts_path(planned.number), stored)
