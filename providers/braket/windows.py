"""When a Braket device runs its tasks."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta

_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAYS = {
    "Everyday": _NAMES,
    "Weekdays": _NAMES[:5],
    "Weekend": _NAMES[5:],
    **{name: (name,) for name in _NAMES},
}


def next_window(
    windows: Iterable[Mapping[str, str]], now: datetime
) -> tuple[datetime, datetime] | None:
    """Return the start and end of the execution window that holds `now`, or else of the next.

    Windows are in UTC and include their last second. One that ends before it starts runs overnight.
    """
    spans = []
    for window in windows:
        opens, closes = (time.fromisoformat(window[f"window{at}Hour"]) for at in ("Start", "End"))
        for offset in range(-1, 8):
            day = now.astimezone(UTC).date() + timedelta(days=offset)
            if _NAMES[day.weekday()] in _DAYS.get(window["executionDay"], ()) and opens != closes:
                end = datetime.combine(day, closes, UTC) + timedelta(days=closes < opens, seconds=1)
                spans.append((datetime.combine(day, opens, UTC), end))
    return min((span for span in spans if now < span[1]), default=None)
