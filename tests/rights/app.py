"""The Python apps of withdrawn.test.mjs: declared tools, or a server of the official SDK."""

import json
import sys
import threading
import time

from mcp_gangway import Bridge

kind, permission, change = sys.argv[1:]
answers = iter(["always"])
bridge = Bridge(
    "notes",
    workspaces=["."],
    external_grant={"permission": permission},
    approve=lambda _: next(answers, "deny"),
)


def say(event):
    print(json.dumps({"event": event}), flush=True)


def block_until_calls(count):
    while sum(call.state == "running" for call in bridge.status().calls) != count:
        time.sleep(0.001)


def run():
    say("ran")


def block():
    say("blocked")
    block_until_calls(2)
    say("passed")
    grant = bridge.external_grant()
    {
        "stop": grant.cancel_calls,
        "revoke": grant.revoke,
        "external_off": lambda: bridge.set_external_access(False),
        "close": bridge.close,
        "observe": lambda: grant.set_permission("observe"),
        "workspace": lambda: bridge.set_workspaces(["/elsewhere"]),
        "forget": grant.forget_approvals,
        "replace": lambda: register("look", run, False),
        "await_cancel": lambda: block_until_calls(1),
    }[change]()


def register(name, function, read_only):
    if kind == "declared":
        bridge.tool(function, name=name, read_only=read_only)
        return
    if name in registered:
        server.remove_tool(name)
    registered.add(name)
    server.add_tool(function, name=name, annotations=ToolAnnotations(read_only_hint=read_only))


async def serve():
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bridge.serve, server)
        await anyio.wait_all_tasks_blocked()
        say("ready")
        await anyio.to_thread.run_sync(sys.stdin.read)
        tasks.cancel_scope.cancel()


if kind == "serve":
    import anyio
    from mcp.server import MCPServer
    from mcp.types import ToolAnnotations

    server, registered = MCPServer("notes"), set()
for tool in (("write", run, False), ("look", run, True), ("block", block, True)):
    register(*tool)
if kind == "serve":
    anyio.run(serve)
else:
    with bridge:
        say("ready")
        until_the_end = threading.Thread(target=sys.stdin.read)
        until_the_end.start()
        while until_the_end.is_alive():
            bridge.poll(0.01)
