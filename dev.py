"""Run a command in the project's environment, setting up uv and that environment first.

python dev.py qassay run examples/grover.qasm
python dev.py pytest
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"


def find_uv() -> str:
    """Return the path of uv, installing a private copy if the machine has none."""
    search = os.pathsep.join([str(TOOLS / "bin"), str(TOOLS / "Scripts"), *os.get_exec_path()])
    if shutil.which("uv", path=search) is None:
        install = ["pip", "install", "--quiet", "--target", str(TOOLS), "uv>=0.9"]
        subprocess.run([sys.executable, "-m", *install], check=True, stdout=sys.stderr)
    return shutil.which("uv", path=search) or sys.exit("uv could not be installed.")


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    groups = ["--no-dev"] if command[0] == "qassay" else []
    process = subprocess.Popen([find_uv(), "run", "--project", str(ROOT), *groups, *command])
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue  # The command got the same Ctrl-C, and may have something to say.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
