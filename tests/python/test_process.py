"""Exits, signals, forks, and two copies of the package in one process."""

import ctypes
import importlib
import os
import shutil
import signal
import sys
from pathlib import Path
from unittest import mock

import mcp_gangway
from support import DEADLINE, Case, eventually, needs_fork, needs_signals, text

APP = """
import multiprocessing, os, signal, sys, time, warnings
from mcp_gangway import Bridge, Call

warnings.simplefilter("ignore", DeprecationWarning)
signal.signal(signal.SIGINT, signal.default_int_handler)
bridge, held = Bridge("studio"), []

@bridge.tool
def hold(call: Call):
    call.defer()
    held.append(call)
    call.progress(1)

@bridge.tool
def sleep(call: Call):
    call.progress(1)
    time.sleep(600)

@bridge.tool
def leave():
    held.append("leave")

@bridge.tool
def big():
    return "x" * 5_000_000

@bridge.tool
def start_worker():
    worker = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
    worker.start()
    return str(worker.pid)

@bridge.tool
def fork_and_exit():
    held.append("fork")

def in_fork():
    assert bridge.poll(0.01) == 0 and bridge.status().external is None
    bridge.close()
    Bridge("worker").open()
    sys.exit(0)

bridge.open()
print("open", flush=True)
try:
    while "leave" not in held:
        bridge.poll(600)
        if "fork" in held:
            held.remove("fork")
            print(os.waitpid(os.fork() or in_fork(), 0)[1], flush=True)
except KeyboardInterrupt:
    sys.exit(130)
"""


def is_progress(message):
    return message.get("method") == "notifications/progress"


class Process(Case):
    def test_an_exit_without_close_removes_the_record(self):
        app, _ = self.start_script(APP)
        client = self.client()
        held = client.begin("hold")
        client.until(is_progress)
        client.call("leave")
        self.assertEqual(app.wait(DEADLINE), 0)
        self.assertFalse(self.record.exists())
        self.assert_fails(client.result(held), "unknown", "the app quit")

    @needs_signals
    def test_ctrl_c_interrupts_an_idle_poll(self):
        app, _ = self.start_script(APP)
        self.client().call("big")
        app.send_signal(signal.SIGINT)
        self.assertEqual(app.wait(DEADLINE), 130)

    @needs_signals
    def test_ctrl_c_interrupts_a_tool_and_its_call_is_answered(self):
        app, _ = self.start_script(APP)
        client = self.client()
        sleeping = client.begin("sleep")
        client.until(is_progress)
        app.send_signal(signal.SIGINT)
        self.assertEqual(app.wait(DEADLINE), 130)
        self.assert_fails(client.result(sleeping), None, "KeyboardInterrupt")

    @needs_signals
    def test_a_client_that_dies_in_mid_reply_raises_no_sigpipe(self):
        self.start_script("import signal; signal.signal(signal.SIGPIPE, signal.SIG_DFL)" + APP)
        for _ in range(5):
            client = self.client()
            for _ in range(3):
                client.begin("big")
            client.process.stdout.read(1)
            client.process.kill()
        self.assertEqual(len(text(self.client().call("big"))), 5_000_000)

    @needs_fork
    def test_a_fork_that_closes_and_exits_leaves_the_bridge_alone(self):
        app, _ = self.start_script(APP)
        client = self.client(None, "--wait", "0")
        client.call("fork_and_exit")
        self.assertEqual(app.stdout.readline(), b"0\n")
        self.assertTrue(self.record.exists())
        self.assertEqual(client.call("leave"), {"content": []})

    @needs_fork
    def test_a_worker_keeps_neither_the_lock_nor_the_sockets_of_a_dead_app(self):
        app, _ = self.start_script(APP)
        client = self.client()
        held = client.begin("hold")
        client.until(is_progress)
        worker = int(text(client.call("start_worker")))
        self.addCleanup(os.kill, worker, signal.SIGKILL)
        app.kill()
        self.assert_fails(client.result(held), "unknown", "may have")
        self.assertEqual(self.start_script(APP)[1], "open")
        self.assertEqual(client.call("leave"), {"content": []})
        os.kill(worker, 0)

    def test_two_add_ons_each_with_a_copy_that_has_lost_its_modes(self):
        if sys.platform == "win32":
            # An administrator's process loads the original library, and so locks its folder.
            as_user = mock.patch.object(ctypes.windll.shell32, "IsUserAnAdmin", lambda: 0)
            as_user.start()
            self.addCleanup(as_user.stop)
        bridges = {}
        for name in ("first", "second"):
            copy = self.folder / name / "mcp_gangway"
            shutil.copytree(Path(mcp_gangway.__file__).parent, copy, copy_function=shutil.copyfile)
            with mock.patch.object(sys, "path", [str(self.folder), *sys.path]):
                importlib.invalidate_caches()
                bridge = bridges[name] = importlib.import_module(f"{name}.mcp_gangway").Bridge(name)
            self.addCleanup(bridge.close)
            bridge.tool(lambda name=name: name, name="whoami")
            bridge.open()
        spawns = {name: bridge.grant().spawn for name, bridge in bridges.items()}
        clients = {name: self.client(bridges[name], spawn=spawns[name]) for name in bridges}
        self.assertIn("second", Path(spawns["second"].command).parts)
        self.assertEqual(text(clients["first"].call("whoami")), "first")
        bridges["first"].close()
        self.assertEqual(text(clients["second"].call("whoami")), "second")
        eventually(lambda: not (self.home / "apps/first/instances/default.json").exists())
