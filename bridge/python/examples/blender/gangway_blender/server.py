"""The bridge, and the calls that wait for the user."""

from __future__ import annotations

import os

import bpy

from . import history
from .library import ApprovalRequest, Bridge

FOLDER = bpy.utils.user_resource("CONFIG", path="gangway")
HISTORY_FILE = os.path.join(FOLDER, "history.jsonl")

# The calls that wait for the user's approval, by their id.
prompts: dict[int, ApprovalRequest] = {}


def ask(request: ApprovalRequest) -> None:
    """Keeps the request for the side panel, where the user answers it."""
    prompts[request.call] = request
    request.on_withdrawn(lambda _: prompts.pop(request.call, None))


bridge = Bridge(
    "blender",
    title="Blender",
    version=bpy.app.version_string,
    approve=ask,
    instance="auto",
    rights_file=os.path.join(FOLDER, "rights.json"),
    history_file=HISTORY_FILE,
)
bridge.on("call_finished", lambda it: history.calls.append((it.call.tool, it.call.decision)))
