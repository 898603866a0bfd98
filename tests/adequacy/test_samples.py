"""What earlier versions printed with --json still opens."""

from pathlib import Path

from qassay.adequacy.diagnosing import Diagnosis
from qassay.adequacy.scoring import Score
from qassay.adequacy.suggesting import Suggestion
from qassay.files import read_model

SAMPLES = Path(__file__).resolve().parents[1] / "samples"


def test_the_saved_samples_open():
    assert read_model(SAMPLES / "score.json", Score).survivors[0].reason == "unobserved"
    assert read_model(SAMPLES / "suggestion.json", Suggestion).assertions[0].line == 4
    assert read_model(SAMPLES / "diagnosis.json", Diagnosis).repairs[0].line == 2
