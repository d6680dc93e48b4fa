"""Installs the add-on from its zip, as a user would, and adds the tests' tools."""

import os
import sys

import bpy

sys.path.append(os.path.dirname(__file__))
import probe

# The first run of each test installs it; the next finds it there.
if not os.path.exists(os.path.join(bpy.utils.user_resource("SCRIPTS"), "addons/gangway_blender")):
    bpy.ops.preferences.addon_install(filepath=os.environ["ADD_ON"])
    bpy.utils.refresh_script_paths()
bpy.context.preferences.view.show_splash = False
# The default engine takes a minute for its shaders without a graphics card.
bpy.context.scene.render.engine = "BLENDER_WORKBENCH"

from gangway_blender import history  # noqa: E402, F401
from gangway_blender.server import bridge, prompts  # noqa: E402, F401

probe.add_to(bridge, globals())
bpy.ops.preferences.addon_enable(module="gangway_blender")


def later(work):
    bpy.app.timers.register(lambda: work() and None)


def stop():
    later(lambda: bpy.ops.preferences.addon_disable(module="gangway_blender"))


def start():
    bpy.ops.preferences.addon_enable(module="gangway_blender")


def start_once_made(path):
    bpy.app.timers.register(lambda: start() if probe.may_start(bridge, path) else 0.02)


def viewport():
    return next(it for it in bpy.context.window.screen.areas if it.type == "VIEW_3D")
