"""A function's `Context`: its logs and its questions, for clients of both eras."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Optional

from mcp_gangway import Context, GangwayError, get_context
from support import Case, eventually, text

ALL = {"elicitation": {}, "sampling": {}, "roots": {}}
FORMS = {"elicitation": {}}
YES = {"action": "accept", "content": {"value": True}}
SAMPLED = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Paris"}}
RESULTS = {
    "elicitation/create": YES,
    "sampling/createMessage": SAMPLED,
    "roots/list": {"roots": [{"uri": "file:///work"}]},
}


@dataclass
class Export:
    width: int
    name: Optional[str] = None


class Asking(Case):
    """A test case whose app has the tool `delete`, which notes each stage that it reaches."""

    def app(self, **options):
        bridge, self.stages = self.bridge(**options), []

        @bridge.tool
        async def delete(ctx: Context, name: str = "Cube"):
            self.stages.append("began")
            try:
                answer = await ctx.elicit(f"Delete {name}?", bool)
                self.stages.append("answered")
                return f"{answer.action} {answer.data}"
            finally:
                await asyncio.sleep(0.01)
                self.stages.append("ended")

        @bridge.tool(read_only=True)
        def look():
            return "seen"

        return bridge

    def assert_ends_unanswered(self, bridge):
        eventually(lambda: "ended" in self.stages, bridge)
        self.assertEqual(self.stages, ["began", "ended"])


class Legacy(Asking):
    def question(self, client):
        return client.until(lambda it: it.get("method") == "elicitation/create")

    def test_other_calls_run_while_a_question_is_open(self):
        client = self.client(self.app(), can=FORMS)
        number = client.begin("delete")
        question = self.question(client)
        self.assertEqual(question["params"]["message"], "Delete Cube?")
        self.assertEqual(text(client.call("look")), "seen")
        client.respond(question, result=YES)
        self.assertEqual(text(client.result(number)), "accept True")
        self.assertEqual(self.stages, ["began", "answered", "ended"])

    def test_a_form_has_the_fields_of_its_class_in_order(self):
        bridge = self.bridge()

        @bridge.tool
        async def export(ctx: Context):
            return repr((await ctx.elicit("How?", Export)).data)

        client = self.client(bridge, can=FORMS)
        number = client.begin("export")
        question = self.question(client)
        fields = question["params"]["requestedSchema"]["properties"]
        self.assertEqual(list(fields), ["width", "name"])
        self.assertEqual([it["type"] for it in fields.values()], ["integer", "string"])
        client.respond(question, result={"action": "accept", "content": {"width": 2, "x": 1}})
        self.assertEqual(text(client.result(number)), "Export(width=2, name=None)")

    def test_a_response_that_cannot_be_used_raises_in_the_tool(self):
        bridge = self.app()
        rows = [
            ({"result": {"action": "accept", "content": {"value": "no"}}}, "does not fit the form"),
            ({"result": {"action": "perhaps"}}, "cannot be read"),
            ({"result": {**YES, "more": [0] * 3000}}, "more than 2000 JSON values"),
            ({"error": {"code": -1, "message": "No window."}}, "No window."),
        ]
        for outcome, words in rows:
            client = self.client(bridge, can=FORMS)
            number = client.begin("delete")
            client.respond(self.question(client), **outcome)
            self.assert_fails(client.result(number), None, words)
        self.assertNotIn("answered", self.stages)

    def test_a_client_without_forms_is_not_asked(self):
        self.assert_fails(self.client(self.app()).call("delete"), None, "cannot show the user")

    def test_a_cancel_ends_the_coroutine_and_takes_the_question_down(self):
        bridge = self.app()
        client = self.client(bridge, can=FORMS)
        number = client.begin("delete")
        question = self.question(client)
        client.notify("cancelled", requestId=number)
        client.until(lambda _: client.notices("cancelled"))
        self.assertEqual(client.notices("cancelled")[0]["requestId"], question["id"])
        self.assert_ends_unanswered(bridge)

    def test_an_unanswered_question_fails_its_call(self):
        bridge = self.app(question_timeout=0.1)
        client = self.client(bridge, can=FORMS)
        self.assert_fails(client.call("delete"), None, "no answer within 0.1 s")
        client.until(lambda _: client.notices("cancelled"))
        self.assert_ends_unanswered(bridge)

    def test_a_close_lets_the_coroutine_clean_up(self):
        bridge = self.app()
        client = self.client(bridge, can=FORMS)
        number = client.begin("delete")
        self.question(client)
        bridge.close(back_in=30)
        self.assertEqual(self.stages, ["began", "ended"])
        bridge.open()
        self.assertEqual(client.result(number)["_meta"]["gangway/delivery"], "unknown")
        self.assertEqual(text(client.call("look")), "seen")
        self.assertEqual(self.stages, ["began", "ended"])


class Modern(Asking):
    def answer(self, client, asked, tool="delete", **arguments):
        """Sends the next round, and returns its id."""
        responses = {key: RESULTS[it["method"]] for key, it in asked["inputRequests"].items()}
        rest = {"inputResponses": responses, "requestState": asked["requestState"]}
        return client.send("tools/call", name=tool, arguments=arguments, **rest)

    def assert_has_no_round(self, error):
        self.assertIn("waits for this answer", error["message"])
        self.assertEqual(error["data"], {"gangway/delivery": "unknown"})

    def test_a_round_goes_on_where_the_tool_waits_and_is_good_once(self):
        client = self.client(self.app(), can=FORMS, modern=True)
        asked = client.call("delete")
        self.assertEqual(asked["resultType"], "input_required")
        self.assertEqual(text(client.call("look")), "seen")
        self.assert_has_no_round(client.result(self.answer(client, asked, name="Camera")))
        self.assertEqual(text(client.result(self.answer(client, asked))), "accept True")
        self.assert_has_no_round(client.result(self.answer(client, asked)))
        self.assertEqual(self.stages, ["began", "answered", "ended"])

    def test_gathered_questions_take_one_round_and_a_missing_answer_is_asked_again(self):
        bridge = self.bridge()

        @bridge.tool
        async def survey(ctx: Context):
            asked = ctx.elicit("Sure?", bool), ctx.sample("The capital?"), ctx.list_roots()
            sure, capital, roots = await asyncio.gather(*asked)
            return f"{sure.data} {capital.text} {roots[0].uri}"

        client = self.client(bridge, "--workspace", str(self.folder), can=ALL, modern=True)
        asked = client.call("survey")
        self.assertEqual(len(asked["inputRequests"]), 3)
        left_out = asked["inputRequests"].popitem()
        again = client.result(self.answer(client, asked, "survey"))
        self.assertEqual(list(again["inputRequests"].items()), [left_out])
        result = client.result(self.answer(client, again, "survey"))
        self.assertEqual(text(result), "True Paris file:///work")

    def test_a_round_that_waits_for_the_app_loses_a_withdrawn_right(self):
        bridge = self.app()
        client = self.client(bridge, can=FORMS, modern=True)
        asked = client.call("delete")
        number = self.answer(client, asked)
        client.fence()
        bridge.external_grant().set_permission("observe")
        self.assertEqual(client.result(number)["_meta"]["gangway/delivery"], "not_sent")
        self.assertEqual(text(client.call("look")), "seen")
        self.assertNotIn("answered", self.stages)

    def test_a_round_that_a_busy_app_did_not_take_can_be_sent_again(self):
        bridge = self.app(queue_timeout=1)
        client = self.client(bridge, can=FORMS, modern=True)
        asked, client.bridge = client.call("delete"), None
        self.assert_fails(client.result(self.answer(client, asked)), "not_sent", "busy")
        client.bridge = bridge
        self.assertEqual(text(client.result(self.answer(client, asked))), "accept True")

    def test_one_approval_covers_each_round(self):
        prompts = []
        bridge = self.app(approve=lambda it: prompts.append(it) or "once")
        client = self.client(bridge, can=FORMS, modern=True)
        result = client.result(self.answer(client, client.call("delete")))
        self.assertEqual((text(result), len(prompts)), ("accept True", 1))

    def test_what_ends_a_waiting_call_ends_its_coroutine_and_nothing_runs_again(self):
        def restart(bridge):
            bridge.close(back_in=30)
            bridge.open()

        rows = [
            ({"question_timeout": 0.1}, lambda _: None),
            ({}, lambda bridge: bridge.external_grant().cancel_calls()),
            ({}, restart),
        ]
        for options, end in rows:
            bridge = self.app(**options)
            client = self.client(bridge, can=FORMS, modern=True)
            asked = client.call("delete")
            end(bridge)
            self.assert_ends_unanswered(bridge)
            client.fence()
            self.assert_has_no_round(client.result(self.answer(client, asked)))
            self.assertEqual(self.stages, ["began", "ended"])
            bridge.close()

    def test_a_client_that_leaves_ends_the_coroutine(self):
        bridge = self.app()
        client = self.client(bridge, can=FORMS, modern=True)
        client.call("delete")
        client.process.stdin.close()
        self.assert_ends_unanswered(bridge)

    def test_the_oldest_of_too_many_waiting_calls_ends(self):
        bridge = self.app()
        client = self.client(bridge, can=FORMS, modern=True)
        asked = [client.call("delete") for _ in range(65)]
        eventually(lambda: "ended" in self.stages, bridge)
        self.assert_has_no_round(client.result(self.answer(client, asked[0])))
        self.assertEqual(text(client.result(self.answer(client, asked[1]))), "accept True")

    def test_a_missing_capability_is_named_unless_the_tool_does_without(self):
        bridge = self.app()

        @bridge.tool
        async def careful(ctx: Context):
            try:
                return await ctx.sample("?")
            except GangwayError as error:
                return error.code

        client = self.client(bridge, modern=True)
        self.assertEqual(client.call("delete")["data"], {"requiredCapabilities": FORMS})
        self.assertEqual(text(client.call("careful")), "GANGWAY_NO_ANSWER")


class Reports(Case):
    def app(self):
        bridge = self.bridge()

        @bridge.tool
        def save(ctx: Optional[Context] = None):
            ctx.debug("Opening")
            ctx.log("Nearly full", "warning")
            ctx.log("error", {"free": 0}, logger_name="disk")
            ctx.report_progress(1, 2, "Half")

        return bridge

    def logs(self, client):
        client.received.clear()
        client.call("save")
        return [tuple(it[key] for key in sorted(it)) for it in client.notices("message")]

    def test_a_legacy_client_gets_each_log_until_it_sets_a_level(self):
        client = self.client(self.app())
        logs = [("Opening", "debug"), ("Nearly full", "warning"), ({"free": 0}, "error", "disk")]
        self.assertEqual(self.logs(client), logs)
        self.assertEqual(client.notices("progress")[0]["message"], "Half")
        client.request("logging/setLevel", level="warning")
        self.assertEqual(self.logs(client), logs[1:])

    def test_a_modern_client_gets_logs_only_if_it_asks(self):
        client = self.client(self.app(), modern=True)
        self.assertEqual(self.logs(client), [])
        client.meta["io.modelcontextprotocol/logLevel"] = "error"
        self.assertEqual(self.logs(client), [({"free": 0}, "error", "disk")])


class Current(Case):
    def test_each_kind_of_function_finds_its_own_context(self):
        bridge = self.bridge()
        bridge.tool(lambda: get_context().call.name, name="plain")

        @bridge.tool
        def stepped():
            yield
            return get_context().call.name

        @bridge.tool
        async def awaiting():
            await asyncio.sleep(0.05)
            return bridge.get_context().call.name

        client, names = self.client(bridge), ["awaiting", "stepped", "plain"]
        numbers = [client.begin(name) for name in names]
        self.assertEqual([text(client.result(it)) for it in numbers], names)
        self.assertRaises(GangwayError, get_context)


class Lifespans(Case):
    def test_calls_wait_for_it_and_a_close_leaves_it(self):
        stages = []

        @contextlib.asynccontextmanager
        async def lifespan(bridge):
            await asyncio.sleep(0.2)
            yield "database"
            await asyncio.sleep(0.01)
            stages.append(bridge)

        bridge = self.bridge(lifespan=lifespan)

        @bridge.tool
        def query(ctx: Context):
            return ctx.request_context.lifespan_context

        for count in (1, 2):
            self.assertEqual(text(self.client(bridge).call("query")), "database")
            bridge.close()
            self.assertEqual(stages, [bridge] * count)

    def test_its_failure_reaches_the_app_and_each_call(self):
        bridge = self.bridge(lifespan=lambda _: 1 / 0)
        bridge.tool(lambda: "ran", name="query")
        self.assert_fails(self.client(bridge).call("query"), None, "ZeroDivisionError")
        self.assertEqual([it.code for it in self.errors], ["GANGWAY_LIFESPAN_FAILED"])
