"""The tools, resources and prompts that the conformance suite's server scenarios call for."""

import asyncio
import base64
import itertools
import sys
from dataclasses import dataclass
from typing import Annotated, Literal

from mcp import types
from mcp_gangway import Audio, Bridge, Context, Image

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR42mP4z8AAAAMBAQD3A0FDAAAAAElFTkSuQmCC"
)
SILENCE = base64.b64decode("UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=")

bridge = Bridge("conformance")
numbers = itertools.count()


def embedded(uri: str, text: str, mime_type: str = "text/plain") -> types.EmbeddedResource:
    contents = types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
    return types.EmbeddedResource(resource=contents)


@bridge.tool
def test_simple_text():
    """Returns text."""
    return "This is a simple text response for testing."


@bridge.tool
def test_image_content():
    """Returns a picture."""
    return Image(PIXEL, "image/png")


@bridge.tool
def test_audio_content():
    """Returns a sound."""
    return Audio(data=SILENCE, format="wav")


@bridge.tool
def test_embedded_resource():
    """Returns a resource."""
    return embedded("test://embedded-resource", "This is an embedded resource content.")


@bridge.tool
def test_multiple_content_types():
    """Returns text, a picture and a resource."""
    resource = embedded("test://mixed-content-resource", '{"value":123}', "application/json")
    return ["Multiple content types test:", Image(PIXEL, "image/png"), resource]


@bridge.tool
def test_error_handling():
    """Fails."""
    raise RuntimeError("This tool intentionally returns an error for testing")


@bridge.tool(name="test_logging_tool")
@bridge.tool
async def test_tool_with_logging(ctx: Context):
    """Logs three messages."""
    for message in ("Tool execution started", "Tool processing data", "Tool execution completed"):
        await ctx.info(message)
        await asyncio.sleep(0.05)
    return "Logged."


@bridge.tool(name="test_reconnection")
@bridge.tool
async def test_tool_with_progress(ctx: Context):
    """Reports progress three times."""
    for done in (0, 50, 100):
        await ctx.report_progress(done, 100)
        await asyncio.sleep(0.05)
    return "Done."


@bridge.tool
def test_header(region: Annotated[str, {"x-mcp-header": "Region"}]):
    """Has an argument that a client repeats in a header."""
    return region


@bridge.tool(
    input_schema={
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {"street": {"type": "string"}, "city": {"type": "string"}},
            }
        },
        "properties": {
            "name": {"type": "string"},
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": {"type": "string"},
            "email": {"type": "string"},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    }
)
def json_schema_2020_12_tool(**arguments):
    """Has a schema with the keywords of 2020-12."""
    return arguments


@bridge.tool
def test_trigger_tool_change():
    """Adds a tool."""
    bridge.tool(test_simple_text, name=f"added_{next(numbers)}")


@bridge.tool
def test_trigger_prompt_change():
    """Adds a prompt."""
    bridge.prompt(name=f"added_{next(numbers)}")(test_simple_prompt)


@dataclass
class Account:
    username: str
    email: str


@dataclass
class Defaults:
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


def form(name: str, kind: str = "string") -> dict:
    return {"type": "object", "properties": {name: {"type": kind}}, "required": [name]}


@bridge.tool(name="test_missing_capability")
@bridge.tool(name="test_input_required_result_sampling")
@bridge.tool
async def test_sampling(ctx: Context, prompt: str = "What is the capital of France?"):
    """Asks the client's model."""
    return f"LLM response: {(await ctx.sample(prompt, max_tokens=100)).text}"


@bridge.tool(name="test_streaming_elicitation")
@bridge.tool
async def test_elicitation(ctx: Context, message: str = "Who are you?"):
    """Asks the user."""
    return f"User response: {await ctx.elicit(message, Account)}"


@bridge.tool
async def test_elicitation_sep1034_defaults(ctx: Context):
    """Shows a form whose fields have defaults."""
    return f"Elicitation completed: {await ctx.elicit('Check these.', Defaults)}"


@bridge.tool
async def test_elicitation_sep1330_enums(ctx: Context):
    """Shows a form with each kind of choice."""
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{it}", "title": f"Choice {it}"} for it in (1, 2, 3)]
    legacy = {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]}
    fields = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", **legacy},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    answer = await ctx.elicit("Choose.", {"type": "object", "properties": fields})
    return f"Elicitation completed: {answer}"


@bridge.tool
def test_input_required_result_elicitation(ctx: Context):
    """Asks under a key of its own choice, by returning its question as the SDK's tools can."""
    if ctx.input_responses:
        return f"Hello, {ctx.input_responses['user_name'].content['name']}!"
    params = types.ElicitRequestFormParams(message="Your name?", requested_schema=form("name"))
    question = types.ElicitRequest(params=params)
    return types.InputRequiredResult(input_requests={"user_name": question})


@bridge.tool
async def test_input_required_result_list_roots(ctx: Context):
    """Asks for the client's roots."""
    return ", ".join(str(root.uri) for root in await ctx.list_roots())


@bridge.tool(name="test_input_required_result_tampered_state")
@bridge.tool
async def test_input_required_result_request_state(ctx: Context):
    """Asks for a confirmation."""
    return f"state-ok: {await ctx.elicit('Please confirm', form('ok', 'boolean'))}"


@bridge.tool
async def test_input_required_result_multiple_inputs(ctx: Context):
    """Asks three questions at once."""
    asked = ctx.elicit("Your name?", form("name")), ctx.sample("A greeting"), ctx.list_roots()
    return str(await asyncio.gather(*asked))


@bridge.tool
async def test_input_required_result_multi_round(ctx: Context):
    """Asks two questions in turn."""
    return str([await ctx.elicit(f"Your {it}?", form(it)) for it in ("name", "color")])


@bridge.tool
async def test_input_required_result_capabilities(ctx: Context):
    """Asks the user if the client can do that, and otherwise the model."""
    if ctx.session.check_client_capability({"elicitation": {}}):
        return str(await ctx.elicit("Your name?", form("name")))
    return (await ctx.sample("A name")).text


@bridge.resource("test://watched-resource")
@bridge.resource("test://static-text")
def static_text():
    """Text."""
    return "This is the content of the static text resource."


@bridge.resource("test://static-binary", mime_type="image/png")
def static_binary():
    """A picture."""
    return PIXEL


@bridge.resource("test://template/{id}/data")
def template(id: str):
    """The data for an id."""
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


def said(*contents: dict) -> list:
    return [{"role": "user", "content": it} for it in contents]


@bridge.prompt
def test_simple_prompt():
    """Has no argument."""
    return "This is a simple prompt for testing."


@bridge.prompt
def test_prompt_with_arguments(arg1: str, arg2: str):
    """Has two arguments."""
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@bridge.prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    """Holds a resource."""
    resource = {"uri": resourceUri, "mimeType": "text/plain", "text": "For testing."}
    return said({"type": "resource", "resource": resource}, {"type": "text", "text": "Read it."})


@bridge.prompt
def test_prompt_with_image():
    """Holds a picture."""
    image = {"type": "image", "data": base64.b64encode(PIXEL).decode(), "mimeType": "image/png"}
    return said(image, {"type": "text", "text": "Please analyze the image above."})


@bridge.prompt
async def test_input_required_result_prompt(ctx: Context):
    """Asks the user."""
    return str(await ctx.elicit("What context should the prompt use?", form("context")))


@bridge.completion()
def complete(ref, argument, context):
    return [it for it in ("paris", "park", "party") if it.startswith(argument.value)]


if __name__ == "__main__":
    import select

    from mcp_gangway import child_binary

    with bridge:
        print(child_binary(), flush=True)
        # It polls only when the socket says so, and ends with its stdin.
        while sys.stdin not in select.select([bridge, sys.stdin], [], [])[0]:
            bridge.poll()
