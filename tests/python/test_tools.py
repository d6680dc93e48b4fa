"""What tools, resources and prompts may do and return."""

import asyncio
import contextlib
import io
import json
import select
import sys
from dataclasses import dataclass

from mcp_gangway import Call, Image
from support import DEADLINE, Case, eventually, text


@dataclass
class Size:
    width: int


def deep():
    value = []
    for _ in range(500):
        value = [value]
    return value


class Results(Case):
    def test_each_kind_of_result(self):
        bridge = self.bridge()
        client = self.client(bridge)
        block = {"type": "text", "text": '{"width":2}'}
        image = {"type": "image", "data": "AAE=", "mimeType": "image/png"}
        for value, result in [
            ("a\0\né", {"content": [{"type": "text", "text": "a\0\né"}]}),
            ("half \ud83d", {"content": [{"type": "text", "text": "half ?"}]}),
            (Size(2), {"content": [block], "structuredContent": {"width": 2}}),
            (None, {"content": []}),
            (Image(b"\0\1", "image/png"), {"content": [image]}),
        ]:
            bridge.tool(lambda: value, name="give")  # noqa: B023
            self.assertEqual(client.call("give"), result)

    def test_a_tool_that_misbehaves_fails_only_its_own_call(self):
        bridge = self.bridge()
        bridge.tool(lambda: print("{noise") or "fine", name="prints")
        client = self.client(bridge)
        for tool, delivery, words in [
            (lambda: {}["Cube"], None, "KeyError: 'Cube'"),
            (lambda: sys.exit(3), None, "SystemExit: 3"),
            (lambda: float("nan"), None, "not JSON compliant"),
            (lambda: {"a": b"b"}, None, "bytes are not JSON"),
            (lambda: b"b", None, "bytes are not JSON"),
            (lambda: object(), None, "object is not JSON"),
            (lambda: Image(b"", "text/html"), None, "MIME type"),
            (deep, "unknown", "levels deep"),
            (lambda: "x" * 70_000_000, "unknown", "too large"),
        ]:
            with self.subTest(words=words):
                bridge.tool(tool, name="bad")
                self.assert_fails(client.call("bad"), delivery, words)
                with contextlib.redirect_stdout(io.StringIO()):
                    self.assertEqual(text(client.call("prints")), "fine")

    def test_resources_and_prompts(self):
        bridge = self.bridge(instructions="Be brief.")
        bridge.resource("studio://size")(lambda: Size(2))
        bridge.resource("studio://file", mime_type="model/stl")(lambda: b"\0\1")
        bridge.resource("studio://broken")(lambda: 1 / 0)

        @bridge.prompt
        def review(name: str, tone: str = "kind"):
            return f"Review {name}; be {tone}."

        client = self.client(bridge)
        self.assertEqual(client.opening["instructions"], "Be brief.")
        size, file, broken, missing = (
            client.request("resources/read", uri=f"studio://{name}")
            for name in ("size", "file", "broken", "missing")
        )
        self.assertEqual(json.loads(size["contents"][0]["text"]), {"width": 2})
        blob = {"uri": "studio://file", "mimeType": "model/stl", "blob": "AAE="}
        self.assertEqual(file["contents"], [blob])
        self.assertIn("ZeroDivisionError", broken["message"])
        self.assertEqual(missing["code"], -32002)
        prompt = client.request("prompts/get", name="review", arguments={"name": "it"})
        self.assertEqual(prompt["messages"][0]["content"]["text"], "Review it; be kind.")
        self.assertIn('"name"', client.request("prompts/get", name="review")["message"])
        bridge.prompt(Size)
        sized, wrong = (
            client.request("prompts/get", name="Size", arguments={"width": it}) for it in "2x"
        )
        self.assertEqual(sized["messages"][0]["content"]["text"], '{"width":2}')
        self.assertIn('"width" is refused', wrong["message"])

    def test_clients_are_told_of_each_list_that_changes(self):
        bridge = self.bridge()
        bridge.tool(lambda: "", name="old")
        client = self.client(bridge)
        client.fence()
        waiting = client.begin("old")
        client.fence()
        bridge.remove_tool("old")
        bridge.prompt(lambda: "", name="new")
        bridge.resource("studio://new")(lambda: "")
        for name in ("tools", "prompts", "resources"):
            client.until(lambda it: it.get("method") == f"notifications/{name}/list_changed")  # noqa: B023
        self.assert_fails(client.result(waiting), "not_sent", "removed")
        self.assertEqual(client.call("old")["data"]["gangway/delivery"], "not_sent")


class LongWork(Case):
    def test_a_generator_takes_one_step_for_each_poll(self):
        bridge, steps = self.bridge(), []

        @bridge.tool
        def bake():
            for step in ("mixing", None, (2, 4), "rising", (3, 4, "baking")):
                steps.append(step)
                yield step
            return "baked"

        client = self.client(bridge)
        call = client.begin("bake")
        eventually(lambda: steps, bridge)
        for count in range(1, 6):
            self.assertEqual(len(steps), count)
            self.assertTrue(select.select([bridge], [], [], 0)[0])
            bridge.poll()
        self.assertEqual(text(client.result(call)), "baked")
        reports = [
            (round(it["progress"]), it.get("total"), it.get("message"))
            for it in client.notices("progress")
        ]
        expected = [(1, None, "mixing"), (2, 4, None), (2, 4, "rising"), (3, 4, "baking")]
        self.assertEqual(reports, expected)

    def test_a_cancel_closes_a_generator_and_shows_in_a_running_tool(self):
        bridge, ended = self.bridge(), []

        @bridge.tool
        def endless():
            try:
                while True:
                    yield
            finally:
                ended.append("endless")

        @bridge.tool
        def blocking(call: Call):
            client.notify("cancelled", requestId=second)
            eventually(lambda: call.cancelled)
            ended.append("blocking")

        client = self.client(bridge)
        first, second = client.begin("endless"), client.begin("blocking")
        eventually(lambda: ended, bridge)
        client.notify("cancelled", requestId=first)
        eventually(lambda: ended == ["blocking", "endless"], bridge)

    def test_a_deferred_call_is_answered_later_or_when_it_is_dropped(self):
        bridge, calls = self.bridge(), []

        @bridge.tool
        def later(call: Call):
            call.defer()
            calls.append(call)

        bridge.open()
        client = self.client(bridge, spawn=bridge.grant(context={"chat_id": 7}).spawn)
        numbers = [client.begin("later") for _ in range(3)]
        eventually(lambda: len(calls) == 3, bridge)
        self.assertEqual((calls[0].context, calls[0].client.name), ({"chat_id": 7}, "tester"))
        calls[0].reply("first")
        calls[0].reply("second")
        calls[1].fail("no ink")
        calls.clear()
        self.assertEqual(text(client.result(numbers[0])), "first")
        self.assert_fails(client.result(numbers[1]), None, "no ink")
        self.assert_fails(client.result(numbers[2]), None, "dropped")

    def test_an_async_tool_runs_in_the_loop_that_polls(self):
        bridge, loops = self.bridge(), []

        @bridge.tool
        async def fetch():
            await asyncio.sleep(0)
            loops.append(asyncio.get_running_loop())
            return "fetched"

        client = self.client(bridge)

        async def run():
            loop, client.bridge = asyncio.get_running_loop(), None
            polling = asyncio.create_task(bridge.poll_forever())
            call = loop.run_in_executor(None, client.call, "fetch")
            result = await asyncio.wait_for(call, DEADLINE)
            polling.cancel()
            await asyncio.wait([polling])
            return text(result), polling.cancelled(), loops.pop() is loop

        # The second loop finds the bridge open, and its socket free to be watched.
        for _ in range(2):
            self.assertEqual(asyncio.run(run()), ("fetched", True, True))
