"""The entry point: finds the command, runs it, and turns errors into an exit status."""

import argparse
import importlib
import io
import json
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import NoReturn

from qassay.cli import commands
from qassay.cli.arguments import CommandParser
from qassay.cli.console import tell, write_for_ci
from qassay.errors import ExitStatus, QassayError
from qassay.files import is_stream
from qassay.garbage import seldom_collected
from qassay.outputs import JUNIT, SARIF, Outputs

INTERRUPTED = 130


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"qassay {version('qassay')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    parser = CommandParser(
        prog="qassay",
        description="Check a quantum program's assertions on simulators and noisy devices.",
        epilog="Exit status: 0 pass, 1 an assertion failed, 2 bad input, 3 inconclusive, "
        "4 a backend or the orchestrator failed.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    parser.add_argument("--calibration", metavar="FILE", help="as after the command's name")
    parser.set_defaults(json=False, junit=None, sarif=None, dry_run=False)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        text = module.__doc__ or ""
        command = subparsers.add_parser(found.name, help=text.partition("\n")[0], description=text)
        command.set_defaults(execute=module.execute, outputs=module.outputs)
        module.add_arguments(command)
    return parser


def _claim_outputs(args: argparse.Namespace) -> None:
    """Refuse the command unless it may write all that it declares, and clear earlier results."""
    calibration = [Path(args.calibration)] if args.calibration else []
    outputs = args.outputs(args) + Outputs(
        [(args.junit, JUNIT), (args.sarif, SARIF)], reads=calibration
    )
    if args.dry_run:
        outputs.check()
        return
    outputs.claim()
    files = [None if path and is_stream(path) else path for path in (args.junit, args.sarif)]
    if any(files):  # An error stands until there is a report, so that CI never reads an old one.
        from qassay.verdicts.results import Report, Result

        stopped = QassayError("qassay ended without a report. Its output says why.")
        write_for_ci(Report.of([Result.from_error("qassay", "any backend", stopped)]), *files)


def _server_loading(args: argparse.Namespace) -> AbstractContextManager[None]:
    """Give a Prefect server a head start, if the command is about to need one."""
    if getattr(args, "direct", True) or args.dry_run:
        return nullcontext()
    from qassay.flows.server.launcher import head_start

    return head_start()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    try:
        with _server_loading(args):
            _claim_outputs(args)
            return int(args.execute(args) or ExitStatus.OK)
    except QassayError as error:
        tell(f"qassay: {error}")
        if args.json:
            print(json.dumps({"format": 1, "verdict": "error", "message": str(error)}))
        return error.status
    except KeyboardInterrupt:
        tell("qassay: interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.BACKEND_FAILED
    except Exception:
        # Python's own status for a crash is 1, which scripts would read as a failed assertion.
        sys.excepthook(*sys.exc_info())
        return ExitStatus.BACKEND_FAILED


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that meets a callback from native code, as in Numba's compiler."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def run_and_exit() -> NoReturn:
    """Run the command that this process was started for."""
    sys.unraisablehook = _repeat_lost_interrupt
    with seldom_collected():
        status = main()
    if status == INTERRUPTED or "prefect" in sys.modules:
        # All is written. An orderly exit would wait for a simulator that is left behind, or for
        # Prefect to retry a server that has gone.
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError):
                stream.flush()
        os._exit(status)
    sys.exit(status)
