from prefect.utilities.names import generate_slug

from qassay.flows.naming import is_made_up


def test_prefects_own_names_are_told_from_typed_ones():
    assert [name for _ in range(500) if not is_made_up(name := generate_slug(2))] == []
    assert not any(map(is_made_up, ["quick-check", "after the fix", "otter", "pr-1234", ""]))
