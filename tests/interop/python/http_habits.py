"""Whatever the official Python client gets from a hand-written HTTP server directly, it gets
through Gangway, before and after a restart. ../http-habits.json lists the servers.

Usage: http_habits.py FOLDER, where FOLDER holds the built binaries. `run` sets all of that up.
"""

import asyncio
import json
import logging
import sys
import tempfile
import traceback
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from restarts import scratch_env, tool_names

TESTS = Path(__file__).resolve().parents[2]
SERVERS = json.loads((TESTS / "interop/http-habits.json").read_text())
DEADLINE = 120

# How long a client that is expected to hang is given to show otherwise.
HANG = 2


@asynccontextmanager
async def app(habits: str, folder: str, port: int = 0) -> AsyncIterator[int]:
    command = [sys.executable, "-B", str(TESTS / "apps/harbour/handmade.py"), f"{folder}/journal"]
    command += ["--quiet", "--port", str(port), *habits.split()]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        yield json.loads(await process.stdout.readline())["port"]
    finally:
        process.kill()
        await process.wait()


async def observe(client: Client) -> str:
    results = [await client.call_tool("echo", {"text": text}) for text in ("one", "two", "three")]
    return repr((sorted(await tool_names(client)), [result.content for result in results]))


async def directly(habits: str, folder: str, limit: float) -> str:
    async with AsyncExitStack() as server:
        url = f"http://127.0.0.1:{await server.enter_async_context(app(habits, folder))}/mcp"
        transport = sse_client(url) if habits.startswith("sse") else url
        async with Client(transport, mode="legacy") as client:
            try:
                return await asyncio.wait_for(observe(client), limit)
            except TimeoutError:
                # End the server first, or closing the client would hang too.
                await server.aclose()
                raise


async def check(binaries: Path, habits: str, folder: str) -> None:
    rules = SERVERS[habits]
    fails = "Python" in rules.get("failsDirectly", [])
    if fails:
        [outcome] = await asyncio.gather(directly(habits, folder, HANG), return_exceptions=True)
        assert isinstance(outcome, Exception), "it works directly"
    expected = await directly("" if fails else habits, folder, DEADLINE / 4)
    env = scratch_env(folder, "off")
    async with AsyncExitStack() as first_app:
        port = await first_app.enter_async_context(app(habits, folder))
        args = ["connect", "notes", "--wait", "30", "--url", f"http://127.0.0.1:{port}/mcp"]
        child = StdioServerParameters(command=str(binaries / "gangway"), args=args, env=env)
        async with Client(child) as client:
            assert await observe(client) == expected
            await first_app.aclose()
            async with app(habits, folder, port):
                if rules.get("restartCostsACall"):
                    with suppress(MCPError):
                        assert (await client.call_tool("echo", {})).is_error
                assert await observe(client) == expected


async def report(binaries: Path, habits: str, slots: asyncio.Semaphore) -> bool:
    async with slots:
        try:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                await asyncio.wait_for(check(binaries, habits, folder), DEADLINE)
            outcome, passed = "works through Gangway", True
        except Exception:  # noqa: BLE001 - one failed case should not hide the others
            outcome, passed = f"FAILED\n{traceback.format_exc()}", False
    print(f"{habits or 'no habit':40}{outcome}", flush=True)
    return passed


async def main(binaries: Path) -> int:
    # The SDK logs each connection that a restart ends.
    logging.disable()
    slots = asyncio.Semaphore(4)
    passed = await asyncio.gather(*(report(binaries, habits, slots) for habits in SERVERS))
    print(f"{passed.count(True)} passed, {passed.count(False)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(Path(sys.argv[1]).resolve())))
