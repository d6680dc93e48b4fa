"""The official Python client does not notice that the app was closed, late or restarted.

Usage: restarts.py FOLDER, where FOLDER holds the built binaries. `run` sets all of that up.
"""

import asyncio
import itertools
import json
import logging
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, ToolListChangedNotification

SERVER = Path(__file__).resolve().parents[2] / "apps/notes-server.mjs"
MODERN = "2026-07-28"
APPS = ("rmcp", "SDK 1.x", "SDK 2.x")
DEADLINE = 300

ON_WINDOWS = sys.platform == "win32"
ENDS = ("crash",) if ON_WINDOWS else ("crash", "quit")


def scratch_env(folder: str, log: str) -> dict[str, str]:
    env = {"HOME": folder, "GANGWAY_HOME": f"{folder}/home", "GANGWAY_LOG": log}
    if ON_WINDOWS:
        env.update(USERPROFILE=folder, SYSTEMROOT=os.environ["SYSTEMROOT"])
    return env


class World(logging.Handler):
    """A scratch home with one app at a time. It also collects what the SDK complains of."""

    def __init__(self, binaries: Path, folder: str, mode: str, app: str) -> None:
        super().__init__(logging.WARNING)
        self.binaries, self.folder, self.mode, self.app = binaries, folder, mode, app
        self.env = scratch_env(folder, "warn")
        self.process: asyncio.subprocess.Process | None = None
        self.errors: list[str] = []
        self.tools_changed = asyncio.Event()

    def emit(self, record: logging.LogRecord) -> None:
        self.errors.append(record.getMessage())

    async def start(self, upgraded: bool = False) -> None:
        command = [self.binaries / "examples/notes"]
        if upgraded or self.app != "rmcp":
            sdk = "1" if self.app == "SDK 1.x" else "2"
            command = [self.binaries / "gangway-bridge", "serve", "notes", "--json", "--"]
            command += [shutil.which("node"), SERVER, "--sdk", sdk]
            command += ["--journal", f"{self.folder}/journal"] + ["--upgraded"] * upgraded
        self.process = await asyncio.create_subprocess_exec(
            *command, env=self.env, stdout=asyncio.subprocess.PIPE
        )
        assert json.loads(await self.process.stdout.readline())["event"] == "ready"

    async def stop(self, how: str = ENDS[-1]) -> None:
        process, self.process = self.process, None
        if process:
            with suppress(ProcessLookupError):
                if how == "crash":
                    process.kill()
                else:
                    process.send_signal(signal.SIGINT)
            await process.communicate()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Client]:
        command, args = str(self.binaries / "gangway"), ["connect", "notes", "--wait", "30"]
        child = StdioServerParameters(command=command, args=args, env=self.env)
        async with Client(child, mode=self.mode, message_handler=self.on_message) as client:
            if client.protocol_version == MODERN:
                async with client.listen(tools_list_changed=True):
                    yield client
            else:
                yield client

    async def on_message(self, message: object) -> None:
        if isinstance(message, Exception):
            self.errors.append(repr(message))
        elif isinstance(message, ToolListChangedNotification):
            self.tools_changed.set()


async def tool_names(client: Client) -> set[str]:
    """The names of the tools on all pages, without the child's `gangway_job`."""
    page = await client.list_tools()
    names = {tool.name for tool in page.tools}
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        names |= {tool.name for tool in page.tools}
    return names - {"gangway_job"}


def assert_failed(result: CallToolResult, delivery: str) -> None:
    assert result.is_error and result.meta["gangway/delivery"] == delivery, result


async def assert_fresh_app(client: Client, title: str) -> None:
    await client.call_tool("add_note", {"title": title, "text": ""})
    result = await client.call_tool("list_notes", {})
    assert result.content[0].text == title, result


async def late_with_no_catalog(world: World) -> str:
    async with world.connect() as client:
        assert await tool_names(client) == {"gangway_connect"}
        assert_failed(await client.call_tool("list_notes", {}), "not_sent")
        await world.start()
        await world.tools_changed.wait()
        assert "add_note" in await tool_names(client)
        await assert_fresh_app(client, "late")
        return client.protocol_version


async def late_with_a_catalog(world: World) -> str:
    await world.start()
    async with world.connect() as client:
        names = await tool_names(client)
    await world.stop()
    async with world.connect() as client:
        assert await tool_names(client) == names
        assert_failed(await client.call_tool("list_notes", {}), "not_sent")
        await world.start()
        await assert_fresh_app(client, "late")
        return client.protocol_version


async def restart(world: World, times: int) -> str:
    await world.start()
    async with world.connect() as client:
        await tool_names(client)
        for count in range(times):
            await world.stop(ENDS[count % len(ENDS)])
            await asyncio.gather(assert_fresh_app(client, str(count)), world.start())
        return client.protocol_version


async def restart_between_calls(world: World) -> str:
    return await restart(world, 2)


async def fifty_restarts(world: World) -> str:
    return await restart(world, 50)


async def restart_during_a_call(world: World) -> str:
    running = asyncio.Event()

    async def on_progress(*_: object) -> None:
        running.set()

    await world.start()
    async with world.connect() as client:
        await tool_names(client)
        for how in ENDS:
            running.clear()
            slow = client.call_tool("count_words", {"steps": 1000}, progress_callback=on_progress)
            call = asyncio.create_task(slow)
            await running.wait()
            await world.stop(how)
            await world.start()
            assert_failed(await call, "unknown")
            await assert_fresh_app(client, how)
        return client.protocol_version


async def upgrade(world: World) -> str:
    await world.start()
    async with world.connect() as client:
        assert "export_notes" not in await tool_names(client)
        await world.stop()
        await world.start(upgraded=True)
        await world.tools_changed.wait()
        assert "export_notes" in await tool_names(client)
        assert (await client.call_tool("export_notes", {})).content[0].text == "Done."
        return client.protocol_version


CASES = [
    late_with_no_catalog,
    late_with_a_catalog,
    restart_between_calls,
    restart_during_a_call,
    upgrade,
    fifty_restarts,
]


async def main(binaries: Path) -> int:
    if ON_WINDOWS:
        print(
            "Each restart after a clean quit is skipped: Windows cannot send SIGINT to one process."
        )
    failures = 0
    runs = list(itertools.product(("legacy", "auto"), APPS, CASES))
    for mode, app, case in runs:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            world = World(binaries, folder, mode, app)
            logging.getLogger().addHandler(world)
            try:
                revision = await asyncio.wait_for(case(world), DEADLINE)
                assert not world.errors, world.errors
                outcome = f"ok under {revision}"
            except Exception:  # noqa: BLE001 - one failed case should not hide the others
                failures += 1
                outcome = f"FAILED\n{traceback.format_exc()}"
            finally:
                logging.getLogger().removeHandler(world)
                await world.stop()
        print(f"{mode:7}{app:8}{case.__name__:22}{outcome}", flush=True)
    print(f"{len(runs) - failures} passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(Path(sys.argv[1]).resolve())))
