"""A scratch home with its apps and children, and the CPU time that they have taken."""

import json
import os
import resource
import select
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import inputs
from interfaces import Interface
from support import DEADLINE, Client


class Session(Client):
    """A client that keeps no old messages, and asserts that each answer is a success or a job."""

    notifications = 0

    def result(self, number: int) -> Any:
        return self.results([number])[0]

    def results(self, numbers: list[int]) -> list[Any]:
        replies = {}
        while len(replies) < len(numbers):
            self.until(lambda it: "id" in it)
            replies.update((it["id"], it) for it in self.received if "id" in it)
            self.notifications += sum("id" not in it for it in self.received)
            self.received.clear()
        results = [replies[number].get("result", {"isError": True}) for number in numbers]
        for result in results:
            assert not result.get("isError") or "gangway/job" in result.get("_meta", {}), replies
        return results

    def close(self) -> None:
        self.process.stdin.close()
        self.process.wait()


class Stage(ExitStack):
    def __init__(self, interface: Interface, scratch: Path) -> None:
        super().__init__()
        self.interface = interface
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        self.home = self.folder / "home"
        self.home.mkdir(mode=0o700)
        self._env = {"HOME": str(self.folder), "GANGWAY_HOME": str(self.home), "PATH": os.defpath}
        self._errors = self.folder / "stderr"
        self._timed: list[subprocess.Popen] = []
        self._route: list[str] = []
        self.give(tools=inputs.tools(0), resources="")

    def give(self, **files: str | bytes) -> None:
        """Writes the files that the app reads."""
        for name, content in files.items():
            (self.folder / name).write_bytes(content.encode() if type(content) is str else content)

    def start_app(self, **options: Any) -> subprocess.Popen:
        options, name, app = {"app": "sizes", **options}, self.interface.name, self.interface.app
        if name == "hosting":
            serve = [self.interface.binaries / "gangway-bridge", "serve", options["app"], "--json"]
            serve += [f"--workspace={folder}" for folder in options.get("workspaces", [])]
            serve += [f"--history-file={it}" for it in [options.get("historyFile")] if it]
            command = [*serve, "--", *app, "stdio"]
        else:
            command = [*app, "http" if name == "url" else json.dumps(options)]
        process = self._start(command, is_timed=name != "url")
        assert select.select([process.stdout], [], [], DEADLINE)[0], "the app does not start"
        ready = process.stdout.readline().decode().strip()
        assert ready, f"the app has ended: {self._errors.read_text()[-200:]}"
        self._route = ["--url", ready] if name == "url" else []
        return process

    def connect(self, *flags: str, client: str = "survey") -> Session:
        command = [self.interface.binaries / "gangway", "connect", "sizes", *self._route, *flags]
        session = Session(self._start(command), None)
        info = {"name": client, "version": "1"}
        session.request(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=info
        )
        session.notify("initialized")
        session.request("tools/list")
        return session

    def run(self, *words: str, stdin: bytes = b"") -> None:
        """Runs a command of `gangway`."""
        route = self._route if words[0] in ("tools", "call") else []
        command = [self.interface.binaries / "gangway", *words, *route]
        options = {"env": self._env, "cwd": self.folder, "timeout": DEADLINE}
        ended = subprocess.run(command, input=stdin, capture_output=True, check=False, **options)
        assert ended.returncode == 0, ended.stderr or ended.stdout

    def cpu_time(self) -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        # This is the clock that `clock_getcpuclockid` gives, which Python does not offer.
        clocks = (~it.pid << 3 | 2 for it in self._timed if it.returncode is None)
        return ended.ru_utime + ended.ru_stime + sum(map(time.clock_gettime, clocks))

    def _start(self, command: list, is_timed: bool = True) -> subprocess.Popen:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with self._errors.open("a") as log:
            process = subprocess.Popen(command, env=self._env, cwd=self.folder, stderr=log, **pipes)
        self.enter_context(process)
        self.callback(process.terminate)
        self._timed += [process] if is_timed else []
        return process
