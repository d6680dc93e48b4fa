"""Reads the JSON schemas that `gangway-embed` gives of its types."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

Schema = dict[str, Any]

NOTE = "Generated from the Rust source by .ci/generate; do not edit it."


class Field(NamedTuple):
    name: str
    # The schema of its value, apart from null.
    schema: Schema
    doc: str
    is_nullable: bool
    may_be_absent: bool


def fields(struct: Schema) -> list[Field]:
    """A struct's fields. The required ones come first, in the order of the Rust type."""
    members, required = struct["properties"], struct.get("required", [])
    names = [*required, *(name for name in members if name not in required)]
    return [_field(name, members[name], name not in required) for name in names]


def doc(schema: Schema) -> str:
    """The first paragraph of a schema's doc comment, on one line and without Rust's links."""
    paragraph = " ".join(schema.get("description", "").split("\n\n")[0].split())
    return re.sub(r"\[([^][]+)\]\([^)]*\)", r"\1", paragraph)


def reference(schema: Schema) -> str | None:
    return schema["$ref"].rpartition("/")[2] if "$ref" in schema else None


def words(schema: Schema) -> list[str]:
    """The strings that an enum has. Any other schema has none."""
    return schema.get("enum") or [it["const"] for it in schema.get("oneOf", ()) if "const" in it]


def events(union: Schema) -> dict[str, Schema]:
    """Each variant of `Event` by its name."""
    return {it["properties"]["event"]["const"]: it for it in union["oneOf"]}


def _field(name: str, schema: Schema, may_be_absent: bool) -> Field:
    value, is_nullable = schema, True
    if "anyOf" in schema:
        value = schema["anyOf"][0]
    elif isinstance(schema.get("type"), list):
        value = {**schema, "type": schema["type"][0]}
    else:
        is_nullable = False
    return Field(name, value, doc(schema), is_nullable, may_be_absent)
