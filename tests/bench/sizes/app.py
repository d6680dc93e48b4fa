"""The size benchmark's app in Python, as interfaces.py describes it. Hints give its schemas."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from mcp_gangway import Bridge, Call, Context, Image

given = json.loads(sys.argv[1])
options = {re.sub("[A-Z]", r"_\g<0>", name).lower(): value for name, value in given.items()}
options["approve"] = (lambda _: "once") if given.get("approve") else None
bridge = Bridge(**options)
hanging: list[Call] = []


@dataclass
class Thing:
    name: str
    at: list[float]


def echo(text: str) -> str:
    return text


def plot(values: list[float]) -> str:
    return "done"


def place(things: list[Thing]) -> str:
    return "done"


def write(things: list[Thing] | None = None) -> str:
    return "done"


def text() -> str:
    return Path("text").read_text("utf-8")


def data() -> dict:
    return json.loads(Path("data").read_bytes())


def picture() -> Image:
    return Image(data=Path("picture").read_bytes(), format="png")


def steps(count: int, call: Call) -> None:
    for step in range(count):
        call.progress(step + 1, count)


def chatter(count: int, context: Context) -> None:
    for _ in range(count):
        context.info("working")


def hang(call: Call, n: int = 0) -> None:
    call.defer()
    hanging.append(call)


def status() -> None:
    bridge.status()


def further(name: str, at: list[float], count: int = 1) -> str:
    return "done"


for tool in map(json.loads, Path("tools").read_text().splitlines()):
    name, description = tool["name"], tool["description"]
    function = globals().get(name, further)
    bridge.tool(function, name=name, description=description, read_only=name != "write")
for resource in map(json.loads, Path("resources").read_text().splitlines()):
    bridge.resource(resource["uri"], name=resource["name"])(text)
bridge.open()
print("ready", flush=True)
while True:
    bridge.poll(timeout=60)
