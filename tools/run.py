"""Run a command in the checkout's own environment, setting that up first if need be.

    python tools/run.py fastmemo simulate --sites 800 --particles 500 --steps 1e9
    python tools/run.py pytest
    python tools/run.py benchmark --quick

It needs only Python. The environment is .venv, or the folder that FASTMEMO_VENV names.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = Path(os.environ.get("FASTMEMO_VENV", ROOT / ".venv")).resolve()
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# Each command's extra in pyproject.toml, and the arguments that start it.
COMMANDS = {
    "fastmemo": ("plot", ["-m", "fastmemo"]),
    "python": ("plot", []),
    "pytest": ("test", ["-m", "pytest"]),
    "ruff": ("lint", ["-m", "ruff"]),
    "mypy": ("lint", ["-m", "mypy"]),
    "docs": ("docs", ["-m", "sphinx", "--fail-on-warning", "--quiet", str(ROOT / "docs")]),
    "benchmark": ("bench", [str(ROOT / "tools" / "benchmark.py")]),
}


def install(extra: str) -> None:
    """Install the checkout with one extra, unless that was done for this pyproject.toml."""
    receipt = ENVIRONMENT / f"installed-{extra}"
    wanted = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if receipt.exists() and receipt.read_bytes() == wanted:
        return
    print(f"Installing fastmemo[{extra}] into {ENVIRONMENT}", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PROGRAMS / "python", "-m", "pip", "--disable-pip-version-check", "--quiet"]
    if subprocess.call([*pip, "install", "--editable", f"{ROOT}[{extra}]"]):
        sys.exit("The installation failed; pip's message is above.")
    receipt.write_bytes(wanted)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(f"usage: python tools/run.py {{{','.join(COMMANDS)}}} [arguments]")
    extra, arguments = COMMANDS[sys.argv[1]]
    install(extra)
    command = [str(PROGRAMS / "python"), *arguments, *sys.argv[2:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)  # so that signals reach the program itself


if __name__ == "__main__":
    main()
