"""Inputs of any size, which are the same in each run."""

import functools
import json
import random
import struct
import zlib

PROSE = (
    "add align bake bevel bone camera clip colour copy curve delete edge export face filter frame "
    'grid group import key layer light mask mesh move node path render "scale" scene größe 图层'
)
WORDS = PROSE.split()

POINT = {"type": "array", "items": {"type": "number"}}
THING = {"type": "object", "properties": {"name": {"type": "string"}, "at": POINT}}
ARGUMENTS = {
    "echo": {"text": {"type": "string"}},
    "plot": {"values": POINT},
    "place": {"things": {"type": "array", "items": THING}},
    "write": {"things": {"type": "array", "items": THING}},
    "steps": {"count": {"type": "integer"}},
    "chatter": {"count": {"type": "integer"}},
    **{name: {} for name in ("text", "data", "picture", "hang", "status")},
}


@functools.cache
def text(characters: int) -> str:
    """Lines of words, some of which need an escape or are not ASCII."""
    words = random.Random(characters).choices([*WORDS, "\n", "\n"], k=characters // 4)
    return " ".join(words)[:characters]


@functools.cache
def numbers(count: int) -> list[float]:
    rng = random.Random(count)
    return [round(rng.uniform(-1000, 1000), 3) for _ in range(count)]


@functools.cache
def things(count: int) -> list[dict]:
    values = numbers(3 * count)
    return [{"name": f"Cube.{n}", "at": values[3 * n : 3 * n + 3]} for n in range(count)]


@functools.cache
def tools(count: int) -> str:
    """Declares the app's own tools and `count` more, one on each line."""

    def tool(name: str, description: str, properties: dict) -> str:
        schema = {"type": "object", "properties": properties}
        hints = {"readOnlyHint": name != "write"}
        members = {"description": description, "inputSchema": schema, "annotations": hints}
        return json.dumps({"name": name, **members}) + "\n"

    rng = random.Random(count)
    further = {"name": {"type": "string"}, "at": POINT, "count": {"type": "integer", "default": 1}}
    lines = [tool(name, name, properties) for name, properties in ARGUMENTS.items()]
    for n in range(count):
        name = f"{rng.choice(WORDS[:12])}_{rng.choice(WORDS[12:28])}_{n}"
        lines.append(tool(name, " ".join(rng.choices(WORDS, k=25)), further))
    return "".join(lines)


def resources(count: int) -> str:
    return "".join(json.dumps({"uri": f"sizes://{n}", "name": f"{n}"}) + "\n" for n in range(count))


def rights(answers: int) -> str:
    always = {name: {"readOnlyHint": False} for name in ("write", *map(str, range(answers)))}
    return json.dumps({"version": 1, "clients": {"survey": {"always": always}}})


def log(entries: int) -> str:
    entry = {"time": "2027-01-02T09:30:00.120000Z", "pid": 1, "event": "failed", "client": "survey"}
    return (json.dumps({**entry, "text": text(80)}) + "\n") * entries


@functools.cache
def picture(pixels: int) -> bytes:
    """A PNG of slanted bands beside a strip of noise, in the proportions of a screen."""

    def chunk(content: bytes) -> bytes:
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    height = int((pixels * 9 / 16) ** 0.5)
    width, rng = pixels // height, random.Random(pixels)
    bands = b"".join(rng.randbytes(3) * 16 for _ in range(width // 8))
    noise = 3 * (width // 10)
    rows = b"".join(
        b"\0" + rng.randbytes(noise) + bands[3 * y + noise : 3 * (y + width)] for y in range(height)
    )
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, (header, b"IDAT" + zlib.compress(rows), b"IEND"))
    )
