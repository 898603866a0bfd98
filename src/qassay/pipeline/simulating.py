"""Running long simulations in a process of their own.

Aer holds Python's global lock while it simulates, so in this process it would halt every other
backend, and nothing could cut it short.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

from qassay.circuits.model import Counts
from qassay.errors import BackendError, InputError
from qassay.pipeline.batches import provider_of
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Request
from qassay.providers.secrets import explained
from qassay.runs.folder import Pair
from qassay.stopping import raise_if_stopped

LONG_WORK = 10**9
"""Amplitudes times operations times shots: about the second or two that a process costs."""


class _Simulator:
    """A process that starts when it is first needed, and serves one request at a time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def results(self, pair: Pair, job_id: str, request: Request) -> list[Counts]:
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Out of Ctrl-C's reach, or it would print a traceback.
        )

        def ask() -> list[Counts] | Exception:
            assert process.stdin and process.stdout
            pickle.dump((pair, job_id, request), process.stdin)
            process.stdin.flush()
            answer: list[Counts] | Exception = pickle.load(process.stdout)
            return answer

        with ThreadPoolExecutor(1) as asking, ExitStack() as unless_answered:
            unless_answered.callback(self.close)
            asked = asking.submit(ask)
            while wait([asked], 0.1).not_done:
                raise_if_stopped()
            if asked.exception():
                raise BackendError("The simulator's process died. It may have run out of memory.")
            unless_answered.pop_all()
        if isinstance(answer := asked.result(), Exception):
            raise answer
        return answer

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


_simulator: ContextVar[_Simulator | None] = ContextVar("simulator", default=None)


@contextmanager
def simulating_apart() -> Iterator[None]:
    """Give this thread's long simulations a process, which ends with the block."""
    token = _simulator.set(simulator := _Simulator())
    try:
        yield
    finally:
        _simulator.reset(token)
        simulator.close()


def results_of(pair: Pair, job_id: str, request: Request) -> list[Counts]:
    """Return a finished job's counts. A local provider simulates them now."""
    provider = provider_of(pair)
    if isinstance(provider, LocalProvider):
        raise_if_stopped()
        if (simulator := _simulator.get()) and provider.simulation_work(request) > LONG_WORK:
            return simulator.results(pair, job_id, request)
    return provider.results(job_id, request)


def _serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError), answers:
        while True:
            pair, job_id, request = pickle.load(sys.stdin.buffer)
            answer: list[Counts] | Exception
            try:
                answer = provider_of(pair).results(job_id, request)
            except Exception as error:
                kind = InputError if isinstance(error, InputError) else BackendError
                answer = kind(str(explained(error)))
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
