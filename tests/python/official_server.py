"""`Bridge.serve` with servers of the official SDK."""

import asyncio
import json
import subprocess
import tempfile
import threading
import unittest

import anyio
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import Context, MCPServer
from mcp_gangway import Bridge, GangwayError, child_binary
from support import Case, text


def build_server(label="shared"):
    server = MCPServer("studio", log_level="WARNING")

    @server.tool()
    def repeat(text: str, times: int = 1) -> str:
        return f"{label}: {text * times}"

    return server


class OfficialServer(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        # The debug mode looks at source files for each task, which takes minutes under Wine.
        asyncio.get_running_loop().set_debug(False)

    async def serve(self, server, **options):
        self.home = self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self.bridge = Bridge("studio", home=self.home, **options)
        self.serving = asyncio.create_task(self.bridge.serve(server))
        self.addCleanup(self.bridge.close)
        self.addCleanup(self.serving.cancel)
        await asyncio.sleep(0)

    def client(self, mode="auto", spawn=None):
        external = {"args": ["connect", "studio"], "env": {"GANGWAY_HOME": self.home}}
        child = vars(spawn) if spawn else {"command": child_binary(), **external}
        return Client(StdioServerParameters(**child), mode=mode, read_timeout_seconds=60)

    async def test_one_server_serves_clients_of_both_eras_at_once(self):
        await self.serve(build_server())
        async with self.client("legacy") as old, self.client() as new:
            self.assertEqual(new.protocol_version, "2026-07-28")
            for client in (old, new, old):
                result = await client.call_tool("repeat", {"text": "a\u2028", "times": 200_000})
                self.assertEqual(result.content[0].text, "shared: " + "a\u2028" * 200_000)
        self.bridge.close()
        await asyncio.wait_for(self.serving, 60)

    async def test_a_function_makes_a_server_for_each_connection_behind_the_gate(self):
        answers = ["once", {"deny": "not now"}]
        await self.serve(
            lambda it: build_server(it.grant.context), approve=lambda _: answers.pop(0)
        )
        async with self.client(spawn=self.bridge.grant(context="chat").spawn) as client:
            ran, denied = [await client.call_tool("repeat", {"text": "a"}) for _ in range(2)]
        self.assertEqual(ran.content[0].text, "chat: a")
        self.assertIn("not now", denied.content[0].text)
        self.serving.cancel()
        await asyncio.wait([self.serving])
        self.assertFalse(self.bridge.is_open)

    async def test_plain_functions_run_on_the_thread_of_the_app(self):
        server, threads = build_server(), []

        def note() -> str:
            threads.append(threading.current_thread())
            return "noted"

        @server.resource("studio://{name}/part")
        def part(name: str) -> str:
            return note()

        @server.tool()
        async def elsewhere() -> str:
            return await anyio.to_thread.run_sync(note)

        server.resource("studio://scene")(note)
        server.prompt()(note)
        await self.serve(server)
        async with self.client() as client:
            server.tool()(note)
            await client.call_tool("note")
            await client.get_prompt("note")
            await client.read_resource("studio://scene")
            await client.read_resource("studio://cube/part")
            self.assertEqual(threads, [threading.current_thread()] * 4)
            await client.call_tool("elsewhere")
        # Both calls run on another thread: `elsewhere` asks for one, and this call does not come
        # through a bridge.
        await server.call_tool("note", {})
        self.assertEqual([it is threading.current_thread() for it in threads[4:]], [False] * 2)

    async def test_senders_that_are_not_awaited_do_not_pile_up_behind_a_client(self):
        server, senders, flooded = build_server(), set(), asyncio.Event()

        @server.tool()
        async def flood(context: Context) -> str:
            for step in range(3000):
                sender = asyncio.create_task(context.report_progress(step, None, "x" * 8192))
                senders.add(sender)
                sender.add_done_callback(senders.discard)
            flooded.set()
            await asyncio.wait(senders)
            return "flooded"

        await self.serve(server)
        deaf = self.unread_child()
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "progressToken": 1,
        }
        call = {"id": 1, "method": "tools/call", "params": {"name": "flood", "_meta": meta}}
        deaf.stdin.write(json.dumps({"jsonrpc": "2.0", **call}).encode() + b"\n")
        deaf.stdin.flush()
        async with asyncio.timeout(60):
            await flooded.wait()
            while len(senders) > 1024:
                await asyncio.sleep(0)
        # The remaining senders still wait for the client, as a sender that is awaited should.
        async with self.client() as other:
            await other.call_tool("repeat", {"text": "a"})
        self.assertGreater(len(senders), 0)

    def unread_child(self):
        spawn = self.bridge.grant().spawn
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = subprocess.Popen([spawn.command, *spawn.args], env=spawn.env, **pipes)
        self.enterContext(child)
        self.addCleanup(child.kill)
        return child

    async def test_what_is_no_server_is_an_error(self):
        await self.serve("server.py")
        with self.assertRaisesRegex(GangwayError, "official SDK"):
            await self.serving


class WithoutALoop(Case):
    def test_a_timer_that_polls_serves_plain_and_async_tools(self):
        bridge, server = self.bridge(), build_server()
        server.tool("thread")(lambda: threading.current_thread().name)

        @server.tool()
        async def nap() -> str:
            await anyio.sleep(0.01)
            return "awake"

        for _ in range(2):
            bridge.serve(server)
            client = self.client(bridge)
            self.assertEqual(text(client.call("thread")), "MainThread")
            self.assertEqual(text(client.call("nap")), "awake")
            self.assertEqual(len(text(client.call("repeat", text="a", times=10**6))), 10**6 + 8)
            bridge.close()
        self.assertEqual(self.errors, [])

    def test_asyncio_can_still_run_it(self):
        bridge, server = self.bridge(), build_server()
        server.tool("quit")(lambda: bridge.close())
        serving = bridge.serve(server)
        caller = threading.Thread(target=lambda: self.client().call("quit"))
        caller.start()
        asyncio.run(asyncio.wait_for(serving, 60))
        caller.join()
        self.assertFalse(bridge.is_open)
