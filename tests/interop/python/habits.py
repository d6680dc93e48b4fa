"""Whatever the official Python client gets from a sloppy server directly, it gets through the pair.

Usage: habits.py FOLDER, where FOLDER holds the built binaries. `run` sets all of that up.

../habits.json lists the habits. `failsDirectly` names the clients that cannot work with one even
directly, and `refused` those for which the docs list it as an exception. Both are checked too.
"""

import asyncio
import json
import logging
import sys
import tempfile
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ListRootsResult, Root
from restarts import assert_failed, scratch_env, tool_names

HABITS = json.loads((Path(__file__).resolve().parents[1] / "habits.json").read_text())
DEADLINE = 120

# How long a client that is expected to hang is given to show otherwise.
HANG = 1


async def list_roots(_: object) -> ListRootsResult:
    return ListRootsResult(roots=[Root(uri="file:///project")])


async def ignore_progress(*_: object) -> None:
    pass


async def observe(client: Client) -> str:
    """What the client makes of a list, a call with progress, and a call that asks it a question."""
    read = await client.call_tool("read", {"text": "hi"}, progress_callback=ignore_progress)
    names = sorted(await tool_names(client))
    ask = await client.call_tool("ask", {})
    opening = (client.protocol_version, client.instructions)
    return repr((opening, names, read.content, read.structured_content, ask.content))


class Case:
    """One habit and one mode of the client."""

    def __init__(self, binaries: Path, habit: str, mode: str) -> None:
        self.binaries, self.habit, self.mode = binaries, habit, mode

    def connect(self, program: str, args: list[str], env: dict[str, str]) -> Client:
        server = StdioServerParameters(command=str(self.binaries / program), args=args, env=env)
        return Client(server, mode=self.mode, list_roots_callback=list_roots)

    @asynccontextmanager
    async def app(self, permission: str, env: dict[str, str]) -> AsyncIterator[None]:
        command = [self.binaries / "gangway-bridge", "serve", "notes", "--json"]
        command += ["--permission", permission, "--", self.binaries / "sloppy", self.habit]
        app = await asyncio.create_subprocess_exec(
            *command, env=env, stdout=asyncio.subprocess.PIPE
        )
        try:
            assert json.loads(await app.stdout.readline())["event"] == "ready"
            yield
        finally:
            app.kill()
            await app.wait()

    async def directly(self) -> str:
        async with self.connect("sloppy", [self.habit], {}) as client:
            return await observe(client)

    async def through_the_pair(
        self, permission: str, check: Callable[[Client], Awaitable[None]]
    ) -> None:
        """Runs `check` on one client, before and after a restart of the app."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            env = scratch_env(folder, "off")
            async with AsyncExitStack() as first_app:
                await first_app.enter_async_context(self.app(permission, env))
                args = ["connect", "notes", "--wait", "30"]
                async with self.connect("gangway", args, env) as client:
                    await check(client)
                    await first_app.aclose()
                    async with self.app(permission, env):
                        await check(client)

    async def run(self) -> str:
        rules, name = HABITS[self.habit], f"Python {self.mode}"
        if name in rules.get("failsDirectly", []):
            attempt = asyncio.wait_for(self.directly(), HANG)
            [outcome] = await asyncio.gather(attempt, return_exceptions=True)
            assert isinstance(outcome, Exception), "it works directly"
            return "fails even directly"
        expected, is_refused = await self.directly(), name in rules.get("refused", [])

        async def check(client: Client) -> None:
            if is_refused:
                assert_failed(await client.call_tool("read", {}), "unknown")
            else:
                seen = await observe(client)
                assert seen == expected, f"{seen}\n{expected}"

        for permission in ("auto", "observe"):
            await self.through_the_pair(permission, check)
        return "is refused, as documented" if is_refused else "gets the same through the pair"


async def report(case: Case, slots: asyncio.Semaphore) -> bool:
    async with slots:
        try:
            outcome, passed = await asyncio.wait_for(case.run(), DEADLINE), True
        except Exception:  # noqa: BLE001 - one failed case should not hide the others
            outcome, passed = f"FAILED\n{traceback.format_exc()}", False
    print(f"{case.habit:24}{case.mode:8}{outcome}", flush=True)
    return passed


async def main(binaries: Path) -> int:
    # The SDK logs each line of a sloppy server that it cannot read.
    logging.disable()
    cases = [Case(binaries, habit, mode) for habit in HABITS for mode in ("legacy", "auto")]
    slots = asyncio.Semaphore(4)
    passed = await asyncio.gather(*(report(case, slots) for case in cases))
    print(f"{passed.count(True)} passed, {passed.count(False)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(Path(sys.argv[1]).resolve())))
