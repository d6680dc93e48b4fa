"""The official Python client with an app on the Python package, which GANGWAY_PYTHON has."""

import asyncio
import itertools
import json
import os
import tempfile
import unittest
from pathlib import Path

from environment import scratch_env
from mcp import Client, StdioServerParameters

APP = Path(__file__).resolve().parents[1] / "apps/python_app.py"


class OfficialClient(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        # The debug mode looks at source files for each task, which takes minutes under Wine.
        asyncio.get_running_loop().set_debug(False)

    async def start_app(self):
        command = [os.environ["GANGWAY_PYTHON"], APP, self.journal]
        self.app = await asyncio.create_subprocess_exec(
            *command, env=self.env, stdout=asyncio.subprocess.PIPE
        )
        self.addAsyncCleanup(self.kill, self.app)
        return json.loads(await self.app.stdout.readline())["spawn"]

    async def kill(self, app):
        if app.returncode is None:
            app.kill()
        await app.communicate()

    async def test_both_eras_through_both_kinds_of_child(self):
        for mode, kind in itertools.product(("legacy", "auto"), ("external", "managed")):
            with self.subTest(mode=mode, kind=kind):
                folder = self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                self.env = scratch_env(folder)
                self.journal = Path(folder, "journal")
                await asyncio.wait_for(self.use(mode, kind), 120)

    async def use(self, mode, kind):
        child = await self.start_app()
        if kind == "external":
            child.update(args=["connect", "notes", "--wait", "60"], env=self.env)
        async with Client(StdioServerParameters(**child), mode=mode) as client:
            self.assertEqual(client.protocol_version == "2026-07-28", mode == "auto")
            self.assertIn("find", [tool.name for tool in (await client.list_tools()).tools])
            counted = await client.call_tool("count", {"steps": 2})
            self.assertEqual(counted.structured_content, {"steps": 2})
            self.assertEqual((await client.call_tool("picture", {})).content[0].type, "image")
            motto = await client.read_resource("notes://motto")
            self.assertEqual(motto.contents[0].text, "Fair winds")

            await self.kill(self.app)
            await self.start_app()
            result = await client.call_tool("write", {"text": "after"})
            if kind == "external":
                self.assertEqual(self.journal.read_text(), "after\n")
            else:
                self.assertEqual(result.meta["gangway/delivery"], "not_sent")
                self.assertFalse(self.journal.exists())
