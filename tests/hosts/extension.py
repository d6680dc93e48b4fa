"""Validates, installs, uses and removes the add-on's zip in Blender 4.2: extension.py WHEEL"""

import importlib
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import bpy

PACK = Path(__file__).resolve().parents[2] / "bridge/python/examples/blender/pack.py"
OTHER_PLATFORMS = ("win_amd64", "win_arm64", "macosx_11_0_arm64", "macosx_11_0_x86_64")

wheel, archive = Path(sys.argv[1]), Path.home() / "gangway_blender.zip"
others = [Path.home() / f"{wheel.name.rpartition('-')[0]}-{tag}.whl" for tag in OTHER_PLATFORMS]
for other in others:
    with ZipFile(other, "w") as decoy:
        decoy.writestr("mcp_gangway/__init__.py", "raise ImportError('the wrong wheel')")
subprocess.run([sys.executable, PACK, *others[:2], wheel, *others[2:], archive], check=True)

tool = Path(importlib.import_module("bl_pkg").__file__).with_name("cli") / "blender_ext.py"
subprocess.run([sys.executable, tool, "validate", archive], check=True)

bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default")
add_on = importlib.import_module("bl_ext.user_default.gangway_blender")
assert add_on.__name__ in bpy.context.preferences.addons
package = importlib.import_module("mcp_gangway")
assert Path(package.__file__).is_relative_to(bpy.utils.user_resource("EXTENSIONS")), package

with add_on.bridge as bridge:
    command = [package.child_binary(), "call", "blender", "list_objects"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as call:
        while call.poll() is None:
            bridge.poll(0.05)
        answer = call.stdout.read()
assert "Cube" in answer, answer

folder = Path(add_on.__file__).parent
bpy.ops.extensions.package_uninstall(repo_directory=str(folder.parent), pkg_id=folder.name)
assert not folder.exists() and not Path(package.__file__).exists()
print(f"The extension was valid, and ran in Blender {bpy.app.version_string}.")
