"""The app `notes` on the Python package. Its first line says how to start its managed child.

It notes each call of `write` and `hang` in the file that its argument names.
"""

import json
import sys

from mcp_gangway import Bridge, Call, Image

bridge = Bridge("notes", title="Notes")
hanging = []


def note(text):
    with open(sys.argv[1], "a", newline="\n") as journal:
        print(text, file=journal)


@bridge.tool
def write(text: str):
    note(text)
    return "written"


@bridge.tool
def hang(call: Call):
    note("hang")
    call.defer()
    call.progress(1)
    hanging.append(call)


@bridge.tool(read_only=True)
def find(name: str, limit: int = 2):
    """Finds objects by name."""
    return [name] * limit


@bridge.tool(output_schema={"type": "object", "required": ["steps"]})
def count(steps: int):
    for step in range(steps):
        yield step + 1, steps
    return {"steps": steps}


@bridge.tool
def picture():
    return Image(b"\x89PNG", "image/png")


@bridge.tool
def grow():
    bridge.tool(lambda: "grown", name="extra")


@bridge.resource("notes://motto")
def motto():
    return "Fair winds"


@bridge.prompt
def greet(name: str):
    return f"Greet {name}."


bridge.open()
print(json.dumps({"event": "ready", "spawn": vars(bridge.grant().spawn)}), flush=True)
while True:
    bridge.poll(None)
