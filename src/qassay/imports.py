"""Letting threads import only one at a time.

Python locks each module, not each import. Two threads that enter the same cycle of modules at
different places can each see it half made, and the vendors' SDKs share such cycles. The SDKs also
import as they go, so loading them before the threads start would not be enough.
"""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE_SECONDS = 120
"""After this long a thread goes ahead, since the import that it waits for may be waiting for it."""

# Both `import` and `import_module` load through this function. No public hook covers the two.
_machinery: Any = vars(importlib)["_bootstrap"]
_load = _machinery._find_and_load
_turn = threading.RLock()
_counting = threading.Lock()
_users = 0


def _load_in_turn(name: str, *args: Any) -> Any:
    held = name not in sys.modules and _turn.acquire(timeout=_PATIENCE_SECONDS)
    try:
        return _load(name, *args)
    finally:
        if held:
            _turn.release()


@contextmanager
def one_import_at_a_time() -> Iterator[None]:
    """Make all threads take turns to import, for as long as any is inside such a block."""
    global _users
    with _counting:
        _users += 1
        _machinery._find_and_load = _load_in_turn
    try:
        yield
    finally:
        with _counting:
            _users -= 1
            if not _users:
                _machinery._find_and_load = _load
