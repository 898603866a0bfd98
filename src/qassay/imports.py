"""Loading Qiskit on a thread that lasts, and acting once somebody else has loaded it."""

import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType, SimpleNamespace
from typing import Any


def import_qiskit_on_a_lasting_thread() -> None:
    """Keep the calling thread, which may end, from being the one that loads Qiskit.

    Qiskit's native code allocates with mimalloc, which knows the thread that loaded it by its
    address. Once that thread has ended, the system gives its address to the next one. mimalloc
    takes that for the first, whose heap is gone, and the process dies of a segmentation fault
    (seen in Qiskit 2.6.3). Prefect loads a deployment's flow on just such a thread.
    """
    if threading.current_thread() is threading.main_thread() or "qiskit" in sys.modules:
        return
    tried = threading.Event()

    def load_and_stay() -> None:
        with suppress(Exception):  # The caller's own import raises it again.
            importlib.import_module("qiskit")
        tried.set()
        threading.Event().wait()

    threading.Thread(target=load_and_stay, name="qiskit-loader", daemon=True).start()
    tried.wait()


@contextmanager
def once_qiskit_is_loaded(act: Callable[[], object]) -> Iterator[None]:
    """Call `act` as soon as Qiskit is loaded, if that is before the block ends."""

    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == "qiskit" else None
        if spec and spec.origin:
            loader: Any = spec.loader
            load = loader.exec_module

            def load_and_act(module: ModuleType) -> None:
                load(module)
                act()

            loader.exec_module = load_and_act
        return spec

    if "qiskit" in sys.modules:
        act()
    sys.meta_path.insert(0, finder := SimpleNamespace(find_spec=find_spec))
    try:
        yield
    finally:
        sys.meta_path[:] = [other for other in sys.meta_path if other is not finder]
