"""A bridge in this process, and a client over a real child that polls it while it waits."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from environment import ON_WINDOWS, remove, scratch_env
from mcp_gangway import Bridge, child_binary
from waiting import readable

DEADLINE = 60

needs_fork = unittest.skipIf(ON_WINDOWS, "Windows has no fork")
needs_signals = unittest.skipIf(ON_WINDOWS, "Windows cannot send a signal to one process")


class Case(unittest.TestCase):
    """A test case during which this process has a scratch home."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(remove, self.folder)
        self.home = self.folder / "home"
        self.record = self.home / "apps/studio/instances/default.json"
        scratch = mock.patch.dict(os.environ, scratch_env(self.folder), clear=True)
        scratch.start()
        self.addCleanup(scratch.stop)
        self.errors = []

    def bridge(self, **options):
        bridge = Bridge("studio", title="Studio", on_error=self.errors.append, **options)
        self.addCleanup(bridge.close)
        return bridge

    def start(self, command, **options):
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_script(self, source, **options):
        """Starts a Python program, and waits for its first line."""
        process = self.start([sys.executable, "-B", "-c", source], cwd=self.folder, **options)
        self.assertTrue(readable(process.stdout, None, DEADLINE))
        return process, process.stdout.readline().decode().strip()

    def client(
        self,
        bridge=None,
        *flags,
        spawn=None,
        name="tester",
        app="studio",
        cwd=None,
        can=None,
        modern=False,
    ):
        """An open session. It polls `bridge`, which it opens if need be.
        `can` has the client's capabilities."""
        if bridge and not bridge.is_open:
            bridge.open()
        external = [child_binary(), "connect", app, *flags]
        command = [spawn.command, *spawn.args] if spawn else external
        env = {**os.environ, **(spawn.env if spawn else {})}
        client = Client(self.start(command, env=env, cwd=cwd or self.folder), bridge)
        info = {"name": name, "version": "1"}
        if modern:
            meta = {
                "protocolVersion": "2026-07-28",
                "clientCapabilities": can or {},
                "clientInfo": info,
            }
            client.meta = {f"io.modelcontextprotocol/{key}": it for key, it in meta.items()}
            client.opening = client.request("server/discover")
            return client
        opening = {"protocolVersion": "2025-11-25", "capabilities": can or {}, "clientInfo": info}
        client.opening = client.request("initialize", **opening)
        client.notify("initialized")
        return client

    def assert_fails(self, result, delivery, words):
        self.assertIs(result.get("isError"), True, result)
        self.assertIn(words, text(result))
        self.assertEqual(result.get("_meta", {}).get("gangway/delivery"), delivery)


def text(result):
    return result["content"][0]["text"]


def eventually(holds, bridge=None):
    deadline = time.monotonic() + DEADLINE
    while not holds():
        assert time.monotonic() < deadline, "timed out"
        if bridge:
            bridge.poll(0.005)
        else:
            time.sleep(0.005)


class Client:
    def __init__(self, process, bridge):
        self.process = process
        # The bridge to poll while waiting. Set it to None to play an app whose thread is blocked.
        self.bridge = bridge
        self.received = []
        # What each request of a modern client carries.
        self.meta = {}
        self._ids = itertools.count(1)
        self._rest = bytearray()

    def notify(self, name, **params):
        self._write({"method": f"notifications/{name}", "params": params})

    def send(self, method, **params):
        number = next(self._ids)
        if self.meta:
            params["_meta"] = {**self.meta, **params.get("_meta", {})}
        self._write({"id": number, "method": method, "params": params})
        return number

    def begin(self, tool, **arguments):
        meta = {"progressToken": tool}
        return self.send("tools/call", name=tool, arguments=arguments, _meta=meta)

    def result(self, number):
        reply = self.until(lambda it: it.get("id") == number and "method" not in it)
        return reply.get("result") or reply.get("error")

    def respond(self, question, **outcome):
        self._write({"id": question["id"], **outcome})

    def request(self, method, **params):
        return self.result(self.send(method, **params))

    def call(self, tool, **arguments):
        return self.result(self.begin(tool, **arguments))

    def fence(self):
        """Waits until the library has received all that was sent, without polling the bridge."""
        bridge, self.bridge = self.bridge, None
        for _ in range(2):
            self.request("tools/list")
        self.bridge = bridge

    def notices(self, name):
        method = f"notifications/{name}"
        return [it.get("params") for it in self.received if it.get("method") == method]

    def until(self, matches):
        deadline = time.monotonic() + DEADLINE
        while not any(map(matches, self.received)):
            ready = readable(self.process.stdout, self.bridge, max(0, deadline - time.monotonic()))
            assert ready, "timed out"
            if self.bridge in ready:
                self.bridge.poll()
            if self.process.stdout in ready:
                self._read()
        return next(filter(matches, self.received))

    def _read(self):
        chunk = self.process.stdout.read(1 << 20)
        assert chunk, "the child exited"
        self._rest += chunk
        if b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
            self.received += map(json.loads, lines)

    def _write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
