"""What the package itself reads in a JSON schema. The library checks a call's arguments."""

from __future__ import annotations

import operator
import re
from typing import Any, Callable, Dict, Iterable

Schema = Dict[str, Any]

JSON_TYPES: dict[Any, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    list: "array",
    dict: "object",
}

_OF_NUMBERS: dict[str, Callable[[Any, Any], object]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda value, step: abs(value / step - round(value / step)) < 1e-9,
}

# The ending of the keywords that limit a length, such as `minItems`, for each JSON type.
LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}

_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLES = ("items", "additionalProperties", "propertyNames", "not", "contentSchema")
_TABLES = ("properties", "patternProperties", "$defs")


# To JSON Schema, these escapes know only the letters of ASCII. To pydantic, they know all letters.
WORD_ESCAPE = re.compile(r"\\[wWbB]")


class Unmappable(Exception):
    """A hint cannot be turned into a schema. The message is a clause."""


def rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """A copy in which `change` has replaced each schema, from the inside out."""
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _LISTS:
            copy[key] = [rewritten(it, change) for it in value]
        elif key in _SINGLES:
            copy[key] = rewritten(value, change)
        elif key in _TABLES:
            copy[key] = {name: rewritten(it, change) for name, it in value.items()}
    return change(copy)


def with_definitions_on_top(schema: Schema) -> Schema:
    """Moves every `$defs` to the top of the schema. A model that contains itself brings `$defs`,
    and its `$ref`s look for them at the top."""
    if "'$defs'" not in repr(schema):
        return schema
    found: Schema = {}

    def take(part: Schema) -> Schema:
        for name, definition in part.pop("$defs", {}).items():
            if found.setdefault(name, definition) != definition:
                raise Unmappable(f"two different classes are named {name}")
        return part

    return {**rewritten(schema, take), "$defs": found}


def fits(schema: Any, value: Any) -> bool:
    """Whether plain JSON fits a schema that the package has made. A `$ref` takes anything."""
    if isinstance(schema, bool):
        return schema
    kind = JSON_TYPES[type(value)]
    kinds = {kind, "number"} if kind == "integer" else {kind}
    if kind == "number" and value.is_integer():
        kinds.add("integer")
    types = schema.get("type", kind)
    if kinds.isdisjoint([types] if isinstance(types, str) else types):
        return False
    if value not in schema.get("enum", [schema.get("const", value)]):
        return False
    options = schema.get("anyOf") or schema.get("oneOf")
    if options and not any(fits(option, value) for option in options):
        return False
    if "number" in kinds:
        return all(holds(value, schema[key]) for key, holds in _OF_NUMBERS.items() if key in schema)
    if kind not in LENGTHS:
        return True
    least, most = (schema.get(end + LENGTHS[kind], len(value)) for end in ("min", "max"))
    return least <= len(value) <= most and _parts_fit(schema, value)


def losses(schema: Any, value: Any) -> tuple[int, int]:
    """Measures how badly plain JSON suits a schema that it fits. Returns how many of its keys have
    no field in the schema, and how many of its numbers would become another type."""
    if isinstance(schema, bool):
        return 0, 0
    options = schema.get("anyOf") or schema.get("oneOf")
    if options:
        return min(losses(option, value) for option in options if fits(option, value))
    unknown = 0
    parts: Iterable[tuple[int, int]]
    if isinstance(value, list):
        parts = map(losses, _item_schemas(schema, value), value)
    elif isinstance(value, dict):
        known, others = schema.get("properties", {}), schema.get("additionalProperties", False)
        unknown = len(value.keys() - known.keys()) if "properties" in schema and not others else 0
        parts = (losses(known.get(name, others), it) for name, it in value.items())
    else:
        kind = JSON_TYPES[type(value)]
        return 0, int(schema.get("type", kind) != kind)
    keys, numbers = map(sum, zip((unknown, 0), *parts))
    return keys, numbers


def _item_schemas(schema: Schema, value: list[Any]) -> list[Any]:
    return schema.get("prefixItems") or [schema.get("items", {})] * len(value)


def _parts_fit(schema: Schema, value: Any) -> bool:
    if isinstance(value, str):
        try:
            return re.search(schema.get("pattern", ""), value) is not None
        except re.error:
            # The library knows patterns that Python does not, such as \p{L}.
            return True
    if isinstance(value, list):
        return all(map(fits, _item_schemas(schema, value), value))
    known, others = schema.get("properties", {}), schema.get("additionalProperties", True)
    has_all = all(name in value for name in schema.get("required", ()))
    return has_all and all(fits(known.get(name, others), it) for name, it in value.items())
