"""What large JSON, a log that nobody reads and the import cost an app."""

import json
import os
import subprocess
import sys
import unittest

from support import DEADLINE, Case, eventually, text

needs_cap = unittest.skipUnless(sys.platform == "linux", "only Linux can cap the app's memory")

APP = """
import sys
from typing import List, Union
from mcp_gangway import Bridge, Call

if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (192 << 20, 192 << 20))
bridge = Bridge("studio", external_grant={"permission": "auto"}, queue_timeout=600)

@bridge.tool
def count(items: list):
    return str(len(items))

@bridge.tool
def make(count: int):
    return [{"a": 1}] * count

@bridge.tool
def pick(items: Union[List[str], List[bool], List[dict], List[list]]):
    pass

made = []

@bridge.tool
def large():
    made.append(1)
    return "x" * 2_000_000

@bridge.tool
def count_large():
    return len(made)

@bridge.tool
def flood(call: Call):
    for step in range(50_000):
        call.progress(step, None, "x" * 4096)
    print("flooded", flush=True)
    return "flooded"

bridge.open()
print("open", flush=True)
while True:
    bridge.poll(None)
"""

OPENS = """
import sys
from mcp_gangway import Bridge

with Bridge("studio") as bridge:
    bridge.tool(lambda text: text, name="echo")
    print(*sys.modules)
"""


class Bounds(Case):
    @needs_cap
    def test_small_objects_in_either_direction_stay_under_a_memory_cap(self):
        self.start_script(APP)
        client, item = self.client(), {"a": 1}
        self.assertEqual(text(client.call("count", items=[item] * 99_999)), "99999")
        for items in ([item] * 300_000, [0] * 1_000_000):
            refused = client.call("count", items=items)
            self.assert_fails(
                refused, "not_sent", "more than 1000000 JSON values or 100000 objects"
            )
        refused = client.request("tools/call", name="count", _meta={"more": [item] * 300_000})
        self.assert_fails(refused, "not_sent", "more than 2000 JSON values outside")

        made = client.call("make", count=300_000)
        self.assertTrue(made["structuredContent"]["result"] == json.loads(text(made)))
        self.assertTrue(made["structuredContent"]["result"] == [item] * 300_000)

    @needs_cap
    def test_many_wrong_items_for_a_union_stay_under_the_cap(self):
        self.start_script(APP)
        refusal = self.client().call("pick", items=[1] * 900_000)
        self.assert_fails(refusal, "not_sent", '"items" must be an array (each item a string) or')

    def test_the_results_of_queued_calls_do_not_pile_up_behind_a_client(self):
        self.start_script(APP)
        # On a slow machine, the last calls wait for longer than it takes a call to become a job.
        deaf, other = self.client(None, "--detach-after", "0"), self.client(name="other")
        numbers = [deaf.begin("large") for _ in range(150)]
        eventually(lambda: int(text(other.call("count_large"))) > 4)
        # The queue is first in, first out, so each of these has overtaken the waiting calls.
        self.assertLess(max(int(text(other.call("count_large"))) for _ in range(50)), 50)
        for number in numbers:
            self.assertEqual(len(text(deaf.result(number))), 2_000_000)
            deaf.received = [it for it in deaf.received if it.get("id") != number]

    def test_progress_for_a_client_that_does_not_read_is_dropped(self):
        app, _ = self.start_script(APP)
        deaf, other = self.client(), self.client()
        flood = deaf.begin("flood")
        self.assertEqual(app.stdout.readline().strip(), b"flooded")
        self.assertEqual(text(other.call("count", items=[])), "0")
        self.assertEqual(text(deaf.result(flood)), "flooded")
        self.assertLess(len(deaf.notices("progress")), 10_000)

    def test_a_debug_log_that_nobody_reads_holds_up_no_call(self):
        env = {**os.environ, "GANGWAY_LOG": "debug"}
        app, _ = self.start_script(APP, env=env, stderr=subprocess.PIPE)
        client = self.client()
        for _ in range(300):
            self.assertEqual(text(client.call("count", items=[])), "0")
        self.assertIn(b"DEBUG", app.stderr.read(65536))

    def test_opening_a_bridge_imports_no_slow_module_that_it_can_do_without(self):
        def modules(source):
            command = [sys.executable, "-B", "-c", source]
            return set(subprocess.check_output(command, timeout=DEADLINE).decode().split())

        added = modules(OPENS) - modules("import sys; print(*sys.modules)")
        self.assertIn("ctypes", added)
        slow = {"asyncio", "dataclasses", "logging", "pathlib", "subprocess", "threading"}
        self.assertEqual(added & slow, set())
