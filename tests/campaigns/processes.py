"""Running the installed command in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


def wait_for(condition, seconds=240):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.25)
    return value


@contextmanager
def started(*args, cwd, module="qassay", **environment):
    """Yield a running command; a variable set to None is removed. Nothing outlives the block."""
    variables = {k: str(v) for k, v in (os.environ | environment).items() if v is not None}
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, args)],
        cwd=cwd,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pipesize=2**20,  # Nothing reads them while it runs, and a full pipe would stop it.
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in family(process):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


def family(process):
    """Return a process and all that it started."""
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def alive(members):
    def runs(member):
        with suppress(psutil.NoSuchProcess):
            return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
        return False

    return list(filter(runs, members))
