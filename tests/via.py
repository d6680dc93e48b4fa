#!/usr/bin/env python3
"""Checks `install --via` through a real sshd on loopback, and to gangway.exe under Wine.

tests/via.py ssh     needs sshd on PATH
tests/via.py wine    needs the same build, and the build and the prefix that `.ci/wine` leaves
"""

from __future__ import annotations

import contextlib
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target")).resolve()
DEADLINE = 240

# A shell on the app's side must take this as one word, and run none of it.
TRACE = "it's a $(trace) `file`"


class Side(NamedTuple):
    """How to start the app, and the command that runs gangway beside it."""

    app: list[str]
    via: str
    env: dict[str, str]
    trace: str


@contextlib.contextmanager
def started(command: list[str], **options) -> Iterator[subprocess.Popen]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def over_ssh(desk: Path) -> Iterator[Side]:
    sshd = shutil.which("sshd") or sys.exit("sshd is missing: apt-get install openssh-server")
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", desk / key], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (desk / "known").write_text(f"[127.0.0.1]:{port} {(desk / 'host.pub').read_text()}")
    (desk / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {desk}/host\nAuthorizedKeysFile {desk}/user.pub\n"
        f"PidFile none\nStrictModes no\nPermitUserRC no\nPasswordAuthentication no\n"
        f"SetEnv HOME={desk} GANGWAY_HOME={desk}/.gangway\n"
    )
    with started([sshd, "-D", "-e", "-f", f"{desk}/sshd"], stderr=subprocess.PIPE) as server:
        line = server.stderr.readline()
        assert "listening" in line, line
        via = (
            f"ssh -T -F none -p {port} -i {desk}/user -o BatchMode=yes -o IdentitiesOnly=yes "
            f"-o UserKnownHostsFile={desk}/known {getpass.getuser()}@127.0.0.1 "
            f"{TARGET}/debug/gangway"
        )
        app = ["env", f"GANGWAY_HOME={desk}/.gangway", f"{TARGET}/debug/lab"]
        yield Side(app, via, {}, f"{desk}/{TRACE}")


@contextlib.contextmanager
def under_wine(desk: Path) -> Iterator[Side]:
    built = TARGET / "cross/x86_64-pc-windows-gnu/debug"
    env = {"WINEPREFIX": str(TARGET / "cross/wine"), "WINEDEBUG": "-all"}
    # Wine keeps an ACL as a Unix mode, which its server's umask would narrow. A server that is
    # running already stays, and this one ends soon after its last program.
    subprocess.run(
        ["wineserver", "--persistent=10"], env={**os.environ, **env}, umask=0, check=False
    )
    wine = ["env", f"GANGWAY_HOME=Z:{desk}/.gangway", "wine"]
    via = " ".join([*wine, f"{built}/gangway.exe"])
    yield Side([*wine, f"{built}/lab.exe"], via, env, f"Z:{desk}/{TRACE}")


def check(side: Side, desk: Path, laptop: Path) -> None:
    env = {"PATH": os.environ["PATH"], "HOME": str(laptop), **side.env}
    config = laptop / ".cursor/mcp.json"

    def gangway(*args: str, code: int = 0) -> dict:
        command = [f"{TARGET}/debug/gangway", *args, "--json"]
        ran = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert ran.returncode == code, ran
        return json.loads(ran.stdout)

    def ask(child: subprocess.Popen, method: str, **params) -> dict:
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(request), file=child.stdin, flush=True)
        return next(it for it in map(json.loads, child.stdout) if it.get("id") == method)["result"]

    with contextlib.ExitStack() as stack:

        def start_app() -> subprocess.Popen:
            app = stack.enter_context(started(side.app, env=env))
            assert json.loads(app.stdout.readline())["event"] == "ready"
            return app

        app = start_app()
        flags = ["--client", "cursor", "--via", side.via, "--trace", side.trace]
        report = gangway("install", "lab", *flags)
        assert report["catalog"] and (desk / TRACE).exists(), report
        written = config.read_text()
        gangway("install", "lab")
        assert config.read_text() == written

        entry = json.loads(written)["mcpServers"]["lab"]
        child = stack.enter_context(started([entry["command"], *entry["args"]], env=env))
        info = {"name": "via", "version": "1"}
        ask(child, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=info)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=child.stdin)
        answers = [ask(child, "tools/call", name="whoami")]
        app.communicate("quit\n")
        gangway("doctor", "lab", code=1)
        app = start_app()
        answers.append(ask(child, "tools/call", name="whoami"))
        before, after = (answer["content"][0]["text"] for answer in answers)
        assert before != after and before.startswith("default ") and after.startswith("default ")
        assert [it["status"] for it in gangway("doctor", "lab")["checks"]] == ["ok", "ok"]
        child.communicate()
        assert child.returncode == 0
        app.communicate("quit\n")
    gangway("uninstall", "lab")
    assert json.loads(config.read_text()) == {"mcpServers": {}}


def main() -> None:
    sides = {"ssh": over_ssh, "wine": under_wine}
    if len(sys.argv) != 2 or sys.argv[1] not in sides:
        sys.exit(__doc__)
    build = ["cargo", "build", "--workspace", "--locked", "--bins", "--examples"]
    subprocess.run(build, cwd=Path(__file__).parent.parent, check=True)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"No result within {DEADLINE} s."))
    signal.alarm(DEADLINE)
    with contextlib.ExitStack() as stack:
        desk, laptop = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        check(stack.enter_context(sides[sys.argv[1]](desk)), desk, laptop)
    print(f"{sys.argv[1]}: calls, a restart, doctor and uninstall work.")


if __name__ == "__main__":
    main()
