"""Timing whole commands, in CPU time and peak memory."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass

QASSAY = [sys.executable, "-m", "qassay"]
MQT = [sys.executable, "-m", "mqt.debugger.check"]


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    megabytes: float
    status: int

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def _limit_memory(gigabytes):
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (gigabytes * 2**30,) * 2)


def measure(command, *, repeats=3, timeout_seconds=60, gigabytes=4):
    """Return the quickest of several runs. One that is stopped has a negative status."""
    runs = []
    for _ in range(repeats):
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: _limit_memory(gigabytes),
        )
        timer = threading.Timer(timeout_seconds, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = usage.ru_utime + usage.ru_stime
        runs.append(Usage(seconds, usage.ru_maxrss / 1024, process.returncode))
    return min(runs)
