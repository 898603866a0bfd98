"""What earlier versions printed with --json still opens."""

from pathlib import Path

from qassay.adequacy.mutation_score import MutationScore
from qassay.adequacy.suggestions import SuggestionResult
from qassay.diagnosis.diagnosis import DiagnosisResult
from qassay.files import read_model

SAMPLES = Path(__file__).resolve().parents[1] / "samples"


def test_the_saved_samples_open():
    assert read_model(SAMPLES / "score.json", MutationScore).survivors[0].reason == "unobserved"
    assert read_model(SAMPLES / "suggestion.json", SuggestionResult).assertions[0].line == 4
    assert read_model(SAMPLES / "diagnosis.json", DiagnosisResult).repairs[0].line == 2
