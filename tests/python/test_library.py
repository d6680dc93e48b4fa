"""The copy of the library that Windows loads, so that an add-on can be removed while it runs."""

import os
import shutil
import sys
import unittest
from pathlib import Path

import mcp_gangway
from support import DEADLINE, Case, text

# The app is told whether it has an administrator's rights, since a test cannot gain or shed them.
APP = """
import ctypes, os

ctypes.windll.shell32.IsUserAnAdmin = lambda: int(os.environ["IS_ELEVATED"])

from add_on.mcp_gangway import Bridge

bridge = Bridge("studio", instance="auto")
bridge.tool(lambda: "here", name="where")
bridge.open()
print("open", flush=True)
while True:
    bridge.poll(None)
"""


@unittest.skipUnless(sys.platform == "win32", "only Windows keeps a loaded library from deletion")
class Copies(Case):
    def setUp(self):
        super().setUp()
        self.add_on = self.folder / "add_on"
        self.copies = self.folder / "local/gangway/libraries"
        self.install(b"")

    def install(self, build):
        """Installs the package, and appends `build` to its library to make that a different
        build."""
        shutil.rmtree(self.add_on, ignore_errors=True)
        shutil.copytree(Path(mcp_gangway.__file__).parent, self.add_on / "mcp_gangway")
        with open(self.add_on / "mcp_gangway/native/gangway_c.dll", "ab") as library:
            library.write(build)

    def start_app(self, is_elevated=False):
        env = {**os.environ, "LOCALAPPDATA": str(self.folder / "local")}
        env["IS_ELEVATED"] = str(int(is_elevated))
        app, line = self.start_script(APP, env=env)
        self.assertEqual(line, "open")
        return app

    def end(self, app):
        app.kill()
        app.wait(DEADLINE)

    def age_copies(self):
        for copy in self.copies.iterdir():
            os.utime(copy, (0, 0))

    def test_an_add_on_can_be_removed_while_its_bridge_serves(self):
        self.start_app()
        shutil.rmtree(self.add_on)
        self.assertEqual(text(self.client().call("where")), "here")

    def test_apps_share_a_copy_and_an_update_removes_those_out_of_use(self):
        self.end(self.start_app())
        self.age_copies()
        apps = [self.start_app(), self.start_app()]
        [first] = self.copies.iterdir()
        self.install(b"second")
        apps.append(self.start_app())
        [second] = set(self.copies.iterdir()) - {first}
        self.assertTrue(first.exists())
        for app in apps:
            self.end(app)
        self.age_copies()
        self.install(b"third")
        self.start_app()
        [third] = self.copies.iterdir()
        self.assertNotIn(third, (first, second))

    def test_files_that_another_process_has_just_written_stay(self):
        self.copies.mkdir(parents=True)
        others = {self.copies / "gangway_c-0.dll", self.copies / "gangway_c-0.dll.7"}
        for other in others:
            other.write_bytes(b"new")
        self.start_app()
        self.assertLess(others, set(self.copies.iterdir()))

    def test_an_elevated_app_loads_the_original(self):
        self.start_app(is_elevated=True)
        self.assertFalse(self.copies.exists())
        self.assertRaises(PermissionError, shutil.rmtree, self.add_on)

    def test_a_copy_that_has_changed_is_replaced(self):
        self.end(self.start_app())
        [copy] = self.copies.iterdir()
        original = copy.read_bytes()
        copy.write_bytes(original + b"more")
        self.start_app()
        self.assertTrue(copy.read_bytes() == original)

    def test_with_no_place_for_a_copy_the_original_is_loaded(self):
        (self.folder / "local").write_text("not a folder")
        self.start_app()
        self.assertRaises(PermissionError, shutil.rmtree, self.add_on)
        self.assertEqual(text(self.client().call("where")), "here")
