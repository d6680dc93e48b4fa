"""Functions that are written with the official SDK's classes, called by that SDK's client."""

import asyncio
import warnings
from enum import Enum

from mcp import Client, StdioServerParameters, types
from mcp.server.elicitation import AcceptedElicitation
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.resources.templates import ResourceSecurity
from mcp_gangway import child_binary
from pydantic import BaseModel, Field
from support import DEADLINE, Case


class Kind(Enum):
    PNG = "png"
    JPEG = "jpeg"


class Export(BaseModel):
    width: int = Field(ge=1, description="In pixels")
    kind: Kind = Kind.PNG
    note: str | None = None


async def export(ctx: Context) -> str:
    match await ctx.elicit("How?", schema=Export):
        case AcceptedElicitation(data=Export(width=width, kind=Kind.JPEG)):
            said = types.SamplingMessage(role="user", content=types.TextContent(text="A name?"))
            named = await ctx.session.create_message([said], max_tokens=10)
            assert isinstance(named.content, types.TextContent)
            (root,) = (await ctx.session.list_roots()).roots
            return f"{width} {named.content.text} {root.name}"
    return "Not exported."


def returning(ctx: Context) -> str:
    if ctx.request_state == "asked":
        return ctx.input_responses["roots"].roots[0].name
    questions = {"roots": types.ListRootsRequest()}
    return types.InputRequiredResult(input_requests=questions, request_state="asked")


class Templates(Case):
    def test_the_sdks_security_exempts_a_variable(self):
        bridge, security = self.bridge(), ResourceSecurity(exempt_params={"free"})
        register = bridge.resource("a://{checked}/{+free}", name="a", security=security)
        register(lambda checked, free: free)
        client = self.client(bridge)
        read = client.request("resources/read", uri="a://b/../c")
        self.assertEqual(read["contents"][0]["text"], "../c")
        self.assertIn("absolute path", client.request("resources/read", uri="a://../c")["message"])


class BothEras(Case):
    def test_the_sdks_client_answers_the_sdks_questions(self):
        bridge, forms = self.bridge(), []
        bridge.tool(export)
        bridge.tool(returning)
        bridge.prompt(lambda style: style, name="review")

        @bridge.completion()
        async def complete(ref, argument, context):
            assert isinstance(ref, types.PromptReference)
            return types.Completion(values=[argument.value + "ief"], has_more=False)

        async def fill_in(_, params):
            forms.append(list(params.requested_schema["properties"]))
            return types.ElicitResult(action="accept", content={"width": 4, "kind": "jpeg"})

        async def sample(*_):
            content = types.TextContent(text="front")
            return types.CreateMessageResult(role="assistant", content=content, model="m")

        async def list_roots(_):
            return types.ListRootsResult(roots=[types.Root(uri=self.folder.as_uri(), name="work")])

        async def use(mode):
            polling = asyncio.create_task(bridge.poll_forever())
            env = {"GANGWAY_HOME": str(self.home)}
            child = StdioServerParameters(
                command=child_binary(), args=["connect", "studio"], env=env
            )
            async with Client(
                child,
                mode=mode,
                elicitation_callback=fill_in,
                sampling_callback=sample,
                list_roots_callback=list_roots,
            ) as client:
                results = [await client.call_tool(it, {}) for it in ("export", "returning")]
                target = types.PromptReference(name="review")
                found = await client.complete(target, {"name": "style", "value": "br"})
                polling.cancel()
                texts = [it.content[0].text for it in results]
                return [client.protocol_version, *texts, *found.completion.values]

        with bridge, warnings.catch_warnings():
            # MCP has deprecated sampling and roots.
            warnings.simplefilter("ignore")
            for mode, revision in (("legacy", "2025-11-25"), ("auto", "2026-07-28")):
                results = asyncio.run(asyncio.wait_for(use(mode), DEADLINE))
                self.assertEqual(results, [revision, "4 front work", "work", "brief"])
        self.assertEqual(forms, [["width", "kind", "note"]] * 2)
