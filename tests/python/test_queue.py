"""Calls that wait for an app whose thread is at other work."""

import itertools
import select
import sys

from mcp_gangway import GangwayError, client_states, get_context
from support import Case, eventually, text


def eventually_runs(client, tool):
    """Repeats a call until it runs. The gate may judge by the earlier list of tools until it has
    read the report of the change."""
    results = []
    eventually(lambda: results.append(client.call(tool)) or "isError" not in results[-1])
    return results[-1]


class Queue(Case):
    def setUp(self):
        super().setUp()
        self.ran = []

    def studio(self, **options):
        bridge = self.bridge(**options)
        bridge.tool(lambda: self.ran.append("write") or "written", name="write")
        return bridge

    def assert_nothing_ran(self, bridge):
        while bridge.poll():
            pass
        self.assertEqual(self.ran, [])

    def test_without_a_poll_a_client_lists_and_its_call_expires(self):
        bridge = self.studio(queue_timeout=0.1)
        bridge.open()
        client = self.client()
        self.assertEqual(client.request("tools/list")["tools"][0]["name"], "write")
        self.assert_fails(client.call("write"), "not_sent", "Studio is busy")
        self.assert_nothing_ran(bridge)

    def test_a_nested_poll_starts_no_tool_and_the_refusal_names_the_running_one(self):
        bridge, events = self.studio(queue_timeout=1), []
        bridge.on("identified", events.append)

        @bridge.tool
        def dialog():
            return text(self.client(bridge, name="second").call("write"))

        self.assertIn('is busy: it is running "dialog"', text(self.client(bridge).call("dialog")))
        self.assertEqual([it.connection.client.name for it in events], ["tester", "second"])
        self.assert_nothing_ran(bridge)

    def test_a_call_that_came_during_a_nested_poll_runs_after_it(self):
        bridge = self.studio()

        @bridge.tool
        def dialog():
            self.queued = client.begin("write")
            client.fence()
            bridge.poll()
            return self.ran + [bool(select.select([bridge], [], [], 0)[0])]

        client = self.client(bridge)
        self.assertEqual(text(client.call("dialog")), "[false]")
        self.assertEqual(text(client.result(self.queued)), "written")

    def test_a_call_that_is_cancelled_or_disconnected_never_runs(self):
        bridge = self.studio()
        staying, leaving = self.client(bridge), self.client(bridge)
        call, _ = staying.begin("write"), leaving.begin("write")
        leaving.fence()
        staying.fence()
        staying.notify("cancelled", requestId=call)
        staying.fence()
        leaving.process.kill()
        eventually(lambda: len(bridge.status().connections) == 1)
        self.assert_nothing_ran(bridge)

    def test_what_the_app_does_just_before_a_poll_counts(self):
        boat = self.folder / "boat"
        boat.mkdir()
        for change in (
            lambda bridge: bridge.cancel_calls(bridge.external_grant()),
            lambda bridge: bridge.set_workspaces([self.folder / "shed"]),
            lambda bridge: bridge.set_external_access(False),
            lambda bridge: bridge.close(),
        ):
            bridge = self.studio(workspaces=[boat])
            client = self.client(bridge, cwd=boat)
            call = client.begin("write")
            client.fence()
            change(bridge)
            self.assert_nothing_ran(bridge)
            self.assert_fails(client.result(call), "not_sent", 'did not run "write"')
            bridge.close()

    def test_a_tool_that_becomes_a_write_never_runs_in_observe(self):
        bridge, ran = self.bridge(external_grant={"permission": "observe"}), []
        client = self.client(bridge)
        for _ in range(100):
            bridge.tool(lambda: ran.append("read"), name="flip", read_only=True)
            self.assertNotIn("isError", eventually_runs(client, "flip"))
            calls = [client.begin("flip") for _ in range(4)]
            bridge.tool(lambda: ran.append("write"), name="flip")
            calls += [client.begin("flip") for _ in range(4)]
            for call in calls:
                self.assert_fails(client.result(call), "not_sent", "did not run")
            client.received.clear()
        self.assertEqual(ran, ["read"] * 100)

    def test_setting_up_clients_loses_no_wake_up(self):
        bridge = self.studio()
        client = self.client(bridge)
        call = client.begin("write")
        client.fence()
        client_states("studio")
        self.assertEqual(text(client.result(call)), "written")

    def test_ctrl_c_at_any_point_of_a_poll_leaves_no_call_unanswered(self):
        bridge = self.studio()
        client = self.client(bridge)
        for point in itertools.count():
            call, points = client.begin("write"), itertools.count()
            client.fence()

            def interrupt(frame, event, _, point=point, points=points):
                # Python looks for signals as it enters a function, and after a C function returns.
                is_point = event in ("call", "c_return") and frame.f_code.co_name != "__del__"
                if is_point and next(points) == point:
                    raise KeyboardInterrupt

            sys.setprofile(interrupt)
            try:
                bridge.poll()
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.setprofile(None)
            self.assertIn("content", client.result(call))
        self.assertGreater(point, 20)
        self.assertRaises(GangwayError, get_context)
        bridge.close()
        self.assertFalse(bridge.is_open)
