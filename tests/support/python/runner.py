"""What the scripts that run the Python suites share. They run on Windows too, without a shell.

`runner.py venv` and `runner.py wheel` print the paths of the environment and of the wheel.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
TARGET = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target")
BINARIES = TARGET / "debug"

Word = str | Path


def run(program: Word, *arguments: Word, **env: Word) -> None:
    """Runs a command in the checkout, with more variables. If it fails, this process ends too."""
    command = [shutil.which(program) or program, *arguments]
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **env}
    status = subprocess.call(command, cwd=CHECKOUT, env={key: str(it) for key, it in env.items()})
    if status:
        sys.exit(f"{' '.join(map(str, command))} ended with the status {status}")


def pip(python: Word, command: str, *arguments: Word, **env: Word) -> None:
    run(python, "-m", "pip", command, "--quiet", "--disable-pip-version-check", *arguments, **env)


def build_binaries() -> None:
    if not os.environ.get("GANGWAY_BUILT"):
        run("cargo", "build", "--workspace", "--locked", "--lib", "--bins", "--examples")
        os.environ["GANGWAY_BUILT"] = "1"


def install_node_modules() -> None:
    if not (CHECKOUT / "node_modules").is_dir():
        run("npm", "ci")


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def official_venv() -> Path:
    """Returns the virtual environment that has the official SDK and the linters. It is made anew if
    it is missing or out of date."""
    wanted, folder = CHECKOUT / "tests/interop/python/requirements.txt", TARGET / "python"
    installed = folder / wanted.name
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        run(sys.executable, "-m", "venv", "--clear", folder)
        pip(python_in(folder), "install", "--requirement", wanted)
        shutil.copy(wanted, installed)
    return folder


def build_wheel() -> Path:
    """Builds the wheel from the debug binaries."""
    build_binaries()
    folder = TARGET / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    arguments = ("--no-deps", "--wheel-dir", folder, CHECKOUT / "bridge/python")
    pip(python_in(official_venv()), "wheel", *arguments, GANGWAY_BINARIES=BINARIES)
    [wheel] = folder.glob("mcp_gangway-*-py3-none-*.whl")
    return wheel


if __name__ == "__main__":
    # Callers read the path from stdout, so whatever the commands print goes to stderr.
    with open(os.dup(1), "w") as stdout:
        os.dup2(2, 1)
        print({"venv": official_venv, "wheel": build_wheel}[sys.argv[1]](), file=stdout)
