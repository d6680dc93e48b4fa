"""The tools. They run on Blender's main thread, so they may use all of `bpy`."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Annotated, Literal, Optional

import bpy

from .library import Image
from .server import bridge

Position = Annotated[tuple[float, float, float], "x, y and z in metres; z is up"]

ADD_SHAPE = {
    "cube": bpy.ops.mesh.primitive_cube_add,
    "sphere": bpy.ops.mesh.primitive_uv_sphere_add,
    "cylinder": bpy.ops.mesh.primitive_cylinder_add,
    "cone": bpy.ops.mesh.primitive_cone_add,
    "monkey": bpy.ops.mesh.primitive_monkey_add,
}


def describe(thing: bpy.types.Object) -> dict[str, object]:
    return {"name": thing.name, "type": thing.type, "location": list(thing.location)}


@bridge.tool(read_only=True)
def list_objects() -> dict[str, object]:
    """Lists the objects in the scene."""
    return {"objects": [describe(thing) for thing in bpy.context.scene.objects]}


@bridge.tool(destructive=False)
def add_object(
    shape: Literal["cube", "sphere", "cylinder", "cone", "monkey"],
    location: Position = (0, 0, 0),
    name: Optional[str] = None,
) -> dict[str, object]:
    """Adds a mesh of about 2 m to the scene."""
    if bpy.context.mode != "OBJECT":
        raise RuntimeError("Blender is not in Object Mode; ask the user to switch to it")
    ADD_SHAPE[shape](location=location)
    thing = bpy.context.view_layer.objects.active
    thing.name = name or thing.name
    bpy.ops.ed.undo_push(message=f"Add {thing.name}")
    return describe(thing)


@bridge.tool(idempotent=True)
def move_object(name: str, location: Position) -> dict[str, object]:
    """Moves an object to a position."""
    thing = bpy.context.scene.objects.get(name)
    if thing is None:
        raise LookupError(f"the scene has no object {name!r}; list_objects gives the names")
    thing.location = location
    bpy.ops.ed.undo_push(message=f"Move {name}")
    return describe(thing)


@bridge.tool(read_only=True)
def render(width: Annotated[int, "in pixels", {"minimum": 16, "maximum": 2048}] = 512) -> Image:
    """Renders the scene through its camera, and returns the picture."""
    settings = bpy.context.scene.render
    height = max(4, width * settings.resolution_y // settings.resolution_x)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "render.png")
        changes = [
            (settings, "resolution_x", width),
            (settings, "resolution_y", height),
            (settings, "resolution_percentage", 100),
            (settings, "filepath", str(path)),
            (settings.image_settings, "file_format", "PNG"),
        ]
        earlier = [(owner, name, getattr(owner, name)) for owner, name, _ in changes]
        try:
            for change in changes:
                setattr(*change)
            bpy.ops.render.render(write_still=True)
        finally:
            for change in earlier:
                setattr(*change)
        return Image(path.read_bytes(), "image/png")
