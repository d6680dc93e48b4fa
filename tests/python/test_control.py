"""Options, grants, approvals, events and setting up clients."""

import json
import time

from mcp_gangway import Bridge, Call, GangwayError, client_states, install, uninstall
from support import Case, eventually, text


class Control(Case):
    def studio(self, **options):
        bridge = self.bridge(**options)
        bridge.tool(lambda: "written", name="write")
        bridge.tool(lambda: "read", name="read", read_only=True)
        return bridge

    def test_a_wrong_option_is_named_as_python_spells_it(self):
        for options, words in [
            ({"queue_timeout": 0}, "queue_timeout must be a number of seconds"),
            ({"max_message": "1"}, "options.max_message must be"),
            (
                {"external_grant": {"allowed_tools": []}},
                "allowed_tools is not an option.*allow_tools",
            ),
            ({"external_grant": {"context": object()}}, "options must be JSON"),
            ({"workspaces": "/boat"}, "options.workspaces must be an array"),
            ({"approve": "once"}, "approve must be a function"),
        ]:
            with self.subTest(words=words), self.assertRaisesRegex(GangwayError, words) as caught:
                Bridge("studio", **options)
            self.assertEqual(caught.exception.code, "GANGWAY_INVALID_OPTION")

    def test_approvals_are_answered_at_once_or_later(self):
        answers, asked = ["once", {"deny": 'not "now"'}, "yes", None, None], []
        bridge = self.studio(approve=lambda it: asked.append(it) or answers.pop(0))
        client = self.client(bridge)
        self.assertEqual([text(client.call(it)) for it in ("read", "write")], ["read", "written"])
        self.assert_fails(client.call("write"), "not_sent", 'not "now"')
        self.assert_fails(client.call("write"), "not_sent", "failed")
        self.assertEqual([it.code for it in self.errors], ["GANGWAY_APPROVER_FAILED"])

        cancelled, withdrawals = client.begin("write"), []
        eventually(lambda: len(asked) == 4, bridge)
        asked[3].on_withdrawn(withdrawals.append)
        client.notify("cancelled", requestId=cancelled)
        eventually(lambda: withdrawals, bridge)
        self.assertEqual(asked[3].withdrawn.why, "cancelled")

        later = client.begin("write")
        eventually(lambda: len(asked) == 5, bridge)
        self.assertEqual(bridge.status().calls[0].call, asked[4].call)
        asked[4].answer("always")
        self.assertEqual(text(client.result(later)), "written")
        self.assertEqual(text(client.call("write")), "written")

    def test_decisions_and_calls_are_kept_in_files(self):
        asked, history = [], self.folder / "history.jsonl"
        options = {"rights_file": self.folder / "rights.json", "history_file": history}

        def write(call: Call):
            return str(call.id)

        def approve(request):
            asked.append((request.title, request.annotations))
            return "always"

        def start():
            bridge = self.bridge(approve=approve, instance="auto", **options)
            bridge.tool(write, title="Write it")
            return bridge, self.client(bridge)

        told = []
        for _ in range(2):
            bridge, client = start()
            told.append(int(text(client.call("write"))))
            approvals = bridge.status().external.approvals
            self.assertEqual([(it.tool, it.client) for it in approvals], [("write", "tester")])
            bridge.close()
        self.assertEqual([(it[0], it[1]["readOnlyHint"]) for it in asked], [("Write it", False)])
        lines = map(json.loads, history.read_text(encoding="utf-8").splitlines())
        self.assertEqual([it["call"] for it in lines], told)

        bridge, client = start()
        bridge.external_grant().forget_approvals("write")
        client.call("write")
        self.assertEqual((len(asked), bridge.instance), (2, "default"))
        with self.bridge(instance="auto") as second:
            self.assertEqual(second.instance, "2")

    def test_a_managed_grant(self):
        with self.studio() as bridge:
            grant = bridge.grant(permission="observe", allow_tools=["*"], detach_after=45)
            self.assertIn("--detach-after", grant.spawn.args)
            self.assertEqual(bridge.grant(detach_after=0).spawn.args[-2:], ["--detach-after", "0"])
            self.assertNotIn(grant.spawn.env["GANGWAY_TOKEN"], repr(grant.spawn))
            client = self.client(bridge, spawn=grant.spawn)
            self.assert_fails(client.call("write"), "not_sent", "observe")
            grant.set_permission("auto")
            self.assertEqual(
                (text(client.call("write")), grant.info().permission), ("written", "auto")
            )
        with bridge:
            new = bridge.grant()
            grant.revoke()
            self.assertEqual((grant.id < new.id, grant.revoked, new.revoked), (True, True, False))
            new.revoke()
            self.assertTrue(new.revoked)
        with self.assertRaisesRegex(GangwayError, "not open"):
            bridge.grant()

    def test_a_pattern_that_starts_with_an_exclamation_mark_excludes(self):
        bridge = self.studio()
        bridge.open()
        for patterns in (["*", "!wr*"], ["!wr*", "*"], ["!wr*"]):
            client = self.client(bridge, spawn=bridge.grant(allow_tools=patterns).spawn)
            self.assert_fails(client.call("write"), "not_sent", "may use")
            self.assertFalse(client.call("read").get("isError"))

    def test_each_external_client_has_its_own_grant(self):
        rights = {"reader": {"allow_tools": ["read"]}, "stranger": None}
        bridge = self.studio(external_grant=lambda client: rights[client.name])
        self.assert_fails(self.client(bridge, name="reader").call("write"), "not_sent", "may use")
        self.assertEqual(bridge.external_grant("reader").info().allow_tools, ["read"])
        for name in ("stranger", "unknown"):
            self.assertIn("refuse", self.client(bridge, name=name).opening["message"])
        self.assertEqual({it.code for it in self.errors}, {"GANGWAY_GRANT_FAILED"})

    def test_a_revoked_client_stays_out_until_it_is_forgotten(self):
        bridge = self.studio(external_grant=lambda _: {})
        self.client(bridge, name="one")
        bridge.external_grant("one").revoke()
        self.assertIn("revoked", self.client(bridge, name="one").opening["message"])
        self.assertEqual(bridge.status().revoked_clients, ["one"])
        bridge.forget_client("one")
        self.assertNotIn("isError", self.client(bridge, name="one").call("write"))

    def test_a_wrong_close_in_a_tool_fails_that_tool(self):
        bridge = self.studio()
        bridge.tool(lambda: bridge.close(back_in=-1), name="restart")
        self.assert_fails(self.client(bridge).call("restart"), None, "back_in must be a number")

    def test_a_path_that_is_not_unicode_is_refused_and_not_changed(self):
        with self.assertRaisesRegex(GangwayError, "surrogate"):
            install("studio", config=self.folder / "caf\udce9" / "mcp.json")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_events_and_a_busy_app(self):
        bridge, events = self.studio(), []
        bridge.on("call_started", lambda _: 1 / 0)
        for name in ("connected", "call_started", "call_finished"):
            bridge.on(name, events.append)
        client = self.client(bridge)
        bridge.set_busy("a dialog is open")
        self.assert_fails(client.call("write"), "not_sent", "Studio is busy: a dialog is open")
        eventually(lambda: len(events) == 3, bridge)
        connected, started, finished = events
        self.assertAlmostEqual(connected.connection.since, time.time(), delta=600)
        self.assertEqual(
            (started.call.call, finished.call.outcome), (finished.call.call, "not_run")
        )
        self.assertEqual([it.code for it in self.errors], ["GANGWAY_LISTENER_FAILED"])

    def test_a_tool_that_closes_the_bridge_is_answered_and_the_bridge_opens_again(self):
        bridge = self.studio()
        bridge.tool(lambda: bridge.close(back_in=30) or "closing", name="restart")
        client = self.client(bridge, "--wait", "0")
        self.assertEqual(text(client.call("restart")), "closing")
        self.assertFalse(bridge.is_open or self.record.exists() or bridge.status().external)
        waiting = client.begin("write")
        bridge.open()
        self.assertEqual(text(client.result(waiting)), "written")

    def test_a_tool_that_restarts_the_bridge_is_answered_and_the_switch_stays(self):
        bridge = self.studio()
        bridge.tool(lambda: bridge.close() or bridge.open() or "restarted", name="restart")
        client = self.client(bridge)
        self.assertEqual(
            [text(client.call(it)) for it in ("restart", "read")], ["restarted", "read"]
        )
        bridge.set_workspaces([self.folder / "boat"])
        bridge.set_external_access(False)
        bridge.close()
        with bridge:
            self.assertFalse(self.record.exists())
            bridge.set_external_access(True)
            self.assertIn("boat", self.record.read_text())

    def test_setting_up_a_client_saves_the_tools_while_it_keeps_the_apps_thread(self):
        with self.studio(external_grant=lambda _: {}):
            result = install("studio", clients=["cursor"])
        self.assertEqual((result.ok, result.clients[0].action), (True, "add"))
        self.assertIn(
            "write", "".join(it.read_text() for it in self.home.glob("**/catalog/**/*.json"))
        )
        config = json.loads((self.folder / ".cursor/mcp.json").read_text())
        self.assertEqual(config["mcpServers"]["studio"]["command"], result.entry["command"])
        self.assertEqual(client_states("studio", clients=["cursor"])[0].state, "installed")
        self.assertEqual(uninstall("studio", clients=["cursor"]).clients[0].action, "remove")
        self.assertEqual(install("studio", refresh=True).clients[2].action, "none")
        named = install("studio", clients=["cursor"], name="desk", flags=["--wait", "9"])
        self.assertEqual(named.skills, [])
        self.assertEqual(install("studio", clients=["zed"], skill=True).skills[0].action, "add")
        self.assertEqual(named.entry["args"][2:], ["--wait", "9"])
        self.assertEqual(client_states("studio", name="desk")[2].state, "installed")
        remote = install("studio", clients=["goose"], via="ssh desk gangway", dry_run=True)
        self.assertIn('cmd: "ssh"', remote.clients[0].snippet)
        purged = uninstall("studio", purge=True)
        self.assertEqual(purged.clients[2].action, "remove")
        self.assertIn(str(self.home / "apps/studio"), purged.purged)
        with self.assertRaisesRegex(GangwayError, "options.flags must be an array"):
            install("studio", flags="--launch")
        with self.assertRaisesRegex(GangwayError, "cannot install"):
            install("Not a name")
