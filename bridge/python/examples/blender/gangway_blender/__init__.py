"""Lets MCP clients list, add and move objects, and see a render."""

import bpy

from . import history, panel, tools  # noqa: F401
from .server import HISTORY_FILE, bridge

# Blender 4.2 and later read blender_manifest.toml instead.
bl_info = {
    "name": "Gangway",
    "description": "Lets MCP clients work in the scene",
    "blender": (3, 0, 0),
    "location": "3D Viewport > Sidebar > Gangway",
    "category": "System",
}


def poll() -> float:
    """Runs the waiting calls, and returns the seconds until Blender should call this again."""
    if bridge.poll():
        panel.redraw()
        return 0.0
    return 0.02


def serve() -> None:
    """Serves clients under `--background`, where no timer runs, until Blender is ended."""
    with bridge:
        while True:
            bridge.poll(1.0)


def register() -> None:
    panel.register()
    # Stay closed in a background Blender, such as a render job, so that clients do not reach it.
    if not bpy.app.background:
        history.load(HISTORY_FILE)
        bridge.open()
        bpy.app.timers.register(poll, persistent=True)


def unregister() -> None:
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)
    panel.unregister()
    bridge.close()
