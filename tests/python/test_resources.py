"""Templates, updates, completion, and how changes of lists are told."""

import time
from typing import Optional

from mcp_gangway import Context, GangwayError
from support import Case, text

VERTEX = "scene://objects/{name}/vertices/{index}{?world}"


class Resources(Case):
    def app(self):
        bridge = self.bridge()

        @bridge.resource(VERTEX, mime_type="text/x-vertex")
        async def vertex(name: str, index: int, world: Optional[bool] = None):
            return repr((name, index, world))

        return bridge

    def test_a_template_is_listed_and_gives_typed_arguments(self):
        bridge = self.app()
        client = self.client(bridge)
        listed = client.request("resources/templates/list")["resourceTemplates"]
        expected = {"name": "vertex", "uriTemplate": VERTEX, "mimeType": "text/x-vertex"}
        self.assertEqual(listed, [expected])
        uri = "scene://objects/My%20Cube/vertices/7?world=true"
        expected = {"uri": uri, "mimeType": "text/x-vertex", "text": "('My Cube', 7, True)"}
        self.assertEqual(client.request("resources/read", uri=uri)["contents"], [expected])
        for end, words in [("a/vertices/x", "index"), ("..%2Fa/vertices/1", ".."), ("a", "no tem")]:
            error = client.request("resources/read", uri=f"scene://objects/{end}")
            self.assertIn(words, error["message"])
        bridge.remove_resource(VERTEX)
        self.assertEqual(client.request("resources/read", uri=uri)["data"], {"uri": uri})

    def test_each_kind_of_item_has_its_icons_and_meta(self):
        bridge, extras = self.bridge(), {"icons": [{"src": "data:,"}], "meta": {"ui": {"a": 1}}}
        bridge.tool(lambda: "", name="a", **extras)
        bridge.prompt(lambda: "", name="a", **extras)
        bridge.resource("ui://a", name="a", **extras)(lambda: "")
        bridge.resource("ui://a/{b}", name="a", **extras)(lambda b: "")
        client = self.client(bridge)
        for path in ("tools", "prompts", "resources", "resources/templates"):
            key = "resourceTemplates" if "/" in path else path
            item = client.request(f"{path}/list")[key][0]
            self.assertEqual({"icons": item["icons"], "meta": item["_meta"]}, extras)

    def test_a_template_has_to_fit_its_function(self):
        rows = [
            ("a://{x}", "the variable 'x'"),
            ("a://b{?name}", "default"),
            ("a://{#name}", "may"),
        ]
        for uri, words in rows:
            with self.assertRaisesRegex(GangwayError, words):
                self.bridge().resource(uri, name="a")(lambda name: name)

    def test_a_tool_reads_the_apps_own_resources(self):
        bridge = self.app()

        @bridge.tool
        async def read(uri: str, ctx: Context):
            (item,) = await ctx.read_resource(uri)
            return f"{item.mime_type} {item.content}"

        client = self.client(bridge)
        result = client.call("read", uri="scene://objects/a/vertices/1")
        self.assertEqual(text(result), "text/x-vertex ('a', 1, None)")
        self.assert_fails(client.call("read", uri="scene://other"), None, "no resource has")

    def test_an_update_reaches_only_subscribers(self):
        bridge = self.app()
        legacy, modern = self.client(bridge), self.client(bridge, modern=True)
        for uri in ("a://1", "a://2"):
            legacy.request("resources/subscribe", uri=uri)
        legacy.request("resources/unsubscribe", uri="a://1")
        modern.send("subscriptions/listen", notifications={"resourceSubscriptions": ["a://2"]})
        modern.until(lambda _: modern.notices("subscriptions/acknowledged"))
        modern.fence()
        for uri in ("a://0", "a://1", "a://2"):
            bridge.resource_updated(uri)
        for client in (legacy, modern):
            update = client.until(lambda it: it.get("method", "").endswith("updated"))
            self.assertEqual(update["params"]["uri"], "a://2")

    def test_completion_gets_the_earlier_arguments_and_gives_a_hundred_values(self):
        bridge = self.app()
        client = self.client(bridge)

        def complete(**rest):
            target, argument = {"type": "ref/resource", "uri": VERTEX}, {"name": "i", "value": "1"}
            return client.request("completion/complete", ref=target, argument=argument, **rest)

        self.assertEqual(complete()["completion"]["values"], [])

        @bridge.completion()
        async def suggest(ref, argument, context):
            if ref.uri == VERTEX and context:
                return [f"{context.arguments['name']}{argument.value}{it}" for it in range(150)]
            return None

        self.assertEqual(complete()["completion"]["values"], [])
        found = complete(context={"arguments": {"name": "Cube"}})["completion"]
        self.assertEqual((found["values"][0], len(found["values"])), ("Cube10", 100))
        self.assertEqual((found["total"], found["hasMore"]), (150, True))

    def test_thousands_of_registrations_are_told_a_few_times_and_the_last_is_told(self):
        bridge = self.bridge()
        client = self.client(bridge)
        client.fence()
        began = time.monotonic()
        for number in range(3000):
            bridge.tool(lambda: None, name=f"tool{number}")
        seconds = time.monotonic() - began
        client.until(lambda _: len(client.notices("tools/list_changed")) >= 2)
        self.assertIn("tool2999", [it["name"] for it in client.request("tools/list")["tools"]])
        # Each further notification needs a tenth of a second without a change, which can happen on
        # a busy machine.
        self.assertLessEqual(len(client.notices("tools/list_changed")), 3 + seconds * 10)
