"""A scratch home, in which released programs run as they would on a user's computer."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from targets import VERSION, ReleaseError

APPS = Path(__file__).with_name("apps")
DEADLINE_SECONDS = 120

Command = Sequence[str | Path]


def find(program: str) -> str:
    """The path of a tool. On Windows, npm is a .cmd file, which starts only by its full name."""
    path = shutil.which(program)
    if path is None:
        raise ReleaseError(f"{program} is not in PATH")
    return path


def run(command: Command, cwd: Path | None = None, **variables: str) -> None:
    """Runs a build tool, which needs the real home."""
    subprocess.run(command, cwd=cwd, env={**os.environ, **variables}, check=True)


class Desk:
    """Runs programs in a scratch home, out of reach of the real home and real clients' configs."""

    def __init__(self, folder: Path, **variables: str) -> None:
        self._home = folder / ".gangway"
        self._folder = folder
        kept = {name: os.environ[name] for name in ("PATH", "SystemRoot") if name in os.environ}
        homes = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "TEMP"), str(folder))
        self._env = kept | homes | variables

    def output(self, command: Command) -> str:
        """Runs a command that has to succeed, and returns what it printed."""
        ran = subprocess.run(
            command,
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            timeout=DEADLINE_SECONDS,
            check=False,
        )
        if ran.returncode != 0:
            raise ReleaseError(f"{_show(command)} exited with {ran.returncode}:\n{ran.stdout}")
        return ran.stdout.strip()

    def expect(self, words: str, command: Command) -> None:
        output = self.output(command)
        if words not in output:
            raise ReleaseError(f"{_show(command)} printed {output!r}, and not {words!r}")

    def set_up_and_call(self, child: Path) -> None:
        """Sets up a client for the running app `hail`, and calls it through the client's copy."""
        if not child.is_relative_to(self._folder):
            raise ReleaseError(f"{child} is not the program that was installed in {self._folder}")
        self.expect(f"gangway {VERSION}", [child, "--version"])
        self.expect("hail", [child, "list"])
        self.output([child, "install", "hail", "--client", "cursor"])
        copy = self._home / "bin" / child.name
        self.output([copy, "doctor", "hail"])
        self.expect("ahoy", [copy, "call", "hail", "hail"])

    @contextmanager
    def running(self, app: str, command: Command) -> Iterator[None]:
        """Starts an app, waits for its discovery record, and ends it after the block."""
        record = self._home / "apps" / app / "instances/default.json"
        deadline = time.monotonic() + DEADLINE_SECONDS
        with subprocess.Popen(
            command, cwd=self._folder, env=self._env, stdin=subprocess.PIPE
        ) as process:
            try:
                while not record.exists():
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise ReleaseError(f"{_show(command)} did not open its bridge")
                    time.sleep(0.01)
                yield
            finally:
                process.terminate()


def _show(command: Command) -> str:
    return " ".join(map(str, command))
