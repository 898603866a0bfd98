import pytest
from campaigns.stand_in import Lab


@pytest.fixture
def lab(tmp_path, monkeypatch):
    made = Lab(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("LAB", str(tmp_path))
    return made
