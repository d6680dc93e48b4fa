"""A call that outlasts the official Python client's time-out runs once, and its result arrives.

Usage: jobs.py FOLDER, where FOLDER holds the built binaries. `run` sets all of that up.
"""

import asyncio
import json
import shutil
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, ElicitResult
from restarts import MODERN, assert_failed, scratch_env

SERVER = Path(__file__).resolve().parents[2] / "apps/slow-server.mjs"
TOOLS = ["ask", "fail", "measure", "picture"]
DETACH = ["--detach-after", "0.5"]
TIMEOUT, ARGUMENTS = 6, {"ms": 6500}
DEADLINE = 120


async def choose_red(*_: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"colour": "red"})


async def call_to_the_end(client: Client, tool: str) -> CallToolResult:
    """Calls a tool, repeats the call once as a careless model would, and then waits for the job."""
    result = await client.call_tool(tool, ARGUMENTS, TIMEOUT)
    assert_failed(result, "unknown")
    job = result.meta["gangway/job"]
    assert_failed(await client.call_tool(tool, ARGUMENTS, TIMEOUT), "not_sent")
    while "gangway/job" in (result.meta or {}):
        result = await client.call_tool("gangway_job", {"job": job}, TIMEOUT)
    return result


async def check(child: StdioServerParameters, mode: str, journal: Path) -> None:
    errors = []

    async def on_message(message: object) -> None:
        if isinstance(message, Exception):
            errors.append(message)

    callbacks = {"elicitation_callback": choose_red, "message_handler": on_message}
    async with Client(child, mode=mode, **callbacks) as client:
        assert (client.protocol_version == MODERN) == (mode == "auto")
        assert {tool.name for tool in (await client.list_tools()).tools} == {*TOOLS, "gangway_job"}
        calls = (call_to_the_end(client, tool) for tool in TOOLS)
        asked, failed, measured, picture = await asyncio.gather(*calls)
    assert asked.content[0].text == "red", asked
    assert failed.is_error and failed.content[0].text == "no camera", failed
    assert measured.structured_content == {"frames": 24}, measured
    assert (picture.content[0].type, picture.content[0].data) == ("image", "AAAA"), picture
    assert sorted(journal.read_text().split()) == TOOLS
    assert not errors, errors


async def run(binaries: Path, mode: str, kind: str) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        env = scratch_env(folder, "warn")
        journal = Path(folder, "runs")
        command = [binaries / "gangway-bridge", "serve", "notes", "--json", *DETACH, "--"]
        command += [shutil.which("node"), SERVER, journal]
        app = await asyncio.create_subprocess_exec(
            *command, env=env, stdout=asyncio.subprocess.PIPE
        )
        try:
            spawn = json.loads(await app.stdout.readline())["managed"]
            if kind == "external":
                args = ["connect", "notes", *DETACH]
                spawn = {"command": str(binaries / "gangway"), "args": args, "env": env}
            await check(StdioServerParameters(**spawn), mode, journal)
        finally:
            app.terminate()
            await app.communicate()
    print(f"{mode:7}{kind:9}ok", flush=True)


async def main(binaries: Path) -> None:
    cases = [(mode, kind) for mode in ("legacy", "auto") for kind in ("external", "managed")]
    await asyncio.wait_for(asyncio.gather(*(run(binaries, *case) for case in cases)), DEADLINE)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
