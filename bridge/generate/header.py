"""Writes gangway.h, and reads it for the bindings that call the C library."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path


def write(cbindgen: str) -> str:
    command = [cbindgen, "--quiet", "--config", "cbindgen.toml", "header.rs"]
    text = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    # cbindgen can only put a type's whole name before its values, so the names are shortened here.
    return re.sub(r"\b(GANGWAY_(?:NOTICE_|REPLY_)?)(?:KIND|CODE|LIST)_", r"\1", text)


def functions(header: str) -> list[tuple[str, str, list[str]]]:
    """Each function's name without `gangway_`, its result type, and its parameters' types."""
    named = named_functions(header)
    return [(name, result, [kind for _, kind in listed]) for name, result, listed in named]


def named_functions(header: str) -> list[tuple[str, str, list[tuple[str, str]]]]:
    """Like `functions`, but with both the name and the type of each parameter."""
    found = re.findall(r"^([\w ]+?[ *])gangway_(\w+)\((.*?)\);", header, re.MULTILINE | re.DOTALL)
    return [
        (name, result.strip(), [_member(it) for it in listed.split(",") if it != "void"])
        for result, name, listed in found
    ]


def enums(header: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each enum by its name without `Gangway`, with its constants."""
    found = re.findall(r"^typedef enum \{(.*?)^\} Gangway(\w+);", header, re.MULTILINE | re.DOTALL)
    return [(name, constants(body)) for body, name in found]


def constants(header: str) -> list[tuple[str, str]]:
    """Each value of an enum, by its name without `GANGWAY_`."""
    return re.findall(r"^ +GANGWAY_(\w+) = (\d+),$", header, re.MULTILINE)


def fields(header: str, struct: str) -> list[tuple[str, str]]:
    """The name and the type of each member of a struct."""
    body = header[: header.index(f"}} {struct};")].rpartition("typedef struct {")[2]
    return [_member(line) for line in re.findall(r"^ +([^/\n]+);$", body, re.MULTILINE)]


def _member(declaration: str) -> tuple[str, str]:
    name = re.split(r"\W", declaration)[-1]
    return name, declaration[: -len(name)].strip()
