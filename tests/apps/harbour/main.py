"""The harbour server on the Python SDK. main.mjs describes its tools and its arguments."""

import argparse
import json
import socket
from typing import Annotated

import anyio
import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

parser = argparse.ArgumentParser()
parser.add_argument("journal")
parser.add_argument("--port", type=int)
parser.add_argument("--stateless", action="store_true")
parser.add_argument("--json", action="store_true")
options = parser.parse_args()

TIDE = "harbour://tide"
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
HAIL = [types.SamplingMessage(role="user", content=types.TextContent(type="text", text="Hail"))]

server = MCPServer("harbour", log_level="ERROR")
tool = server.tool(structured_output=False)


def note(name, text=None):
    # Each entry is a single write, since tools run on several threads.
    with open(options.journal, "ab", buffering=0) as journal:
        journal.write(json.dumps({"tool": name, "text": text}).encode() + b"\n")


def is_modern(context):
    return (context.protocol_version or "") >= "2026-07-28"


@tool
def echo(text: str):
    note("echo", text)
    return text


@tool
def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
    return region


@tool
async def steps(context: Context):
    for step in (1, 2, 3):
        await context.report_progress(step, 3)
    return "done"


@tool
async def hang():
    note("hang")
    try:
        await anyio.sleep_forever()
    finally:
        note("cancelled")


@tool
async def ask(context: Context):
    if not is_modern(context):
        answer = await context.session.elicit_form("Name?", FORM, context.request_id)
    elif not (answer := (context.input_responses or {}).get("it")):
        params = types.ElicitRequestFormParams(message="Name?", requested_schema=FORM)
        return types.InputRequiredResult(input_requests={"it": types.ElicitRequest(params=params)})
    return answer.content["name"]


@tool
async def sample(context: Context):
    if not is_modern(context):
        asking = {"max_tokens": 9, "related_request_id": context.request_id}
        answer = await context.session.create_message(HAIL, **asking)
    elif not (answer := (context.input_responses or {}).get("it")):
        params = types.CreateMessageRequestParams(messages=HAIL, max_tokens=9)
        question = types.CreateMessageRequest(params=params)
        return types.InputRequiredResult(input_requests={"it": question})
    return answer.content.text


@tool
async def touch(context: Context):
    if is_modern(context):
        await context.notify_resource_updated(TIDE)
    else:
        await context.session.send_resource_updated(TIDE)
    return "done"


@server.resource(TIDE)
def tide() -> str:
    return "high"


async def subscribe(*_):
    return types.EmptyResult()


server._lowlevel_server.add_request_handler(
    "resources/subscribe", types.SubscribeRequestParams, subscribe
)

if options.port is None:
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", options.port))
    app = server.streamable_http_app(json_response=options.json, stateless_http=options.stateless)
    print(json.dumps({"event": "ready", "port": listener.getsockname()[1]}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
