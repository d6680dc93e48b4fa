"""Makes the form that asks the user for a value of some type, and converts the answer to it."""

from __future__ import annotations

import sys
from typing import Any, Callable, NamedTuple

from ._errors import invalid
from ._schemas import Unmappable
from ._shapes import Shape, shape_of


class Elicited(NamedTuple):
    """The user's answer. `action` is `accept`, `decline` or `cancel`, and only `accept` has
    `data`."""

    action: str
    data: Any = None


class Form:
    def __init__(self, wanted: Any, title: str | None, description: str | None) -> None:
        """`title` and `description` label the one field of a form that has no class."""
        shape = _shape(wanted)
        self._convert: Callable[[Any], Any] = shape.convert
        self._is_single = shape.schema.get("type") != "object"
        whole = shape.schema
        if self._is_single:
            labels = {"title": title, "description": description}
            value = {**whole, **{name: it for name, it in labels.items() if it}}
            whole = {"properties": {"value": value}, "required": ["value"]}
        fields = {name: _field(it, whole) for name, it in whole.get("properties", {}).items()}
        self.schema: dict[str, Any] = {"type": "object", "properties": fields}
        if whole.get("required"):
            self.schema["required"] = whole["required"]

    def read(self, result: dict[str, Any]) -> Any:
        """Converts the client's result, which the library has checked against the schema."""
        if result["action"] != "accept":
            return elicited(result["action"])
        content = {a: b for a, b in result["content"].items() if a in self.schema["properties"]}
        return elicited("accept", self._convert(content["value"] if self._is_single else content))


def elicited(action: str, data: Any = None) -> Any:
    """Makes the user's answer. It has the SDK's and FastMCP's classes if the app has imported them,
    so that the app can `match` on those."""
    name = {"accept": "Accepted", "decline": "Declined"}.get(action, "Cancelled") + "Elicitation"
    modules = [sys.modules.get(f"{it}.server.elicitation") for it in ("fastmcp", "mcp")]
    bases = tuple(dict.fromkeys(getattr(it, name) for it in modules if hasattr(it, name)))
    if not bases:
        return Elicited(action, data)
    cls: Any = bases[0] if len(bases) == 1 else type(name, bases, {"__module__": __name__})
    return cls.model_construct(**({"data": data} if action == "accept" else {}))


def _shape(wanted: Any) -> Shape:
    if wanted is None:
        return Shape({"type": "object"})
    if isinstance(wanted, dict) and isinstance(wanted.get("type"), str):
        return Shape(wanted)
    if isinstance(wanted, (dict, list)):
        return Shape(_choices(wanted))
    if hasattr(wanted, "model_json_schema"):
        return Shape(wanted.model_json_schema(), wanted.model_validate)
    try:
        return shape_of(wanted, {})
    except Unmappable as cause:
        raise invalid(f"there is no form for that type: {cause}") from None


def _choices(options: Any) -> dict[str, Any]:
    """The schema for one of FastMCP's short forms of a choice: a list of strings, a dict of titles,
    or a list around either for a multiple choice."""
    if isinstance(options, dict):
        titled = [{"const": a, "title": b.get("title", a)} for a, b in options.items()]
        return {"type": "string", "oneOf": titled}
    if len(options) == 1 and not isinstance(options[0], str):
        item = _choices(options[0])
        return {"type": "array", "items": {"anyOf": item["oneOf"]} if "oneOf" in item else item}
    return {"type": "string", "enum": options}


def _field(schema: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """Rewrites a field's schema for MCP's forms, which allow no `$ref` and no null. The user leaves
    a field out where it would be null."""
    field = {name: value for name, value in schema.items() if value is not None}
    options = [it for it in field.get("anyOf", ()) if it.get("type") != "null"]
    if len(options) == 1 and "const" not in options[0] or len(options) == 1 < len(field["anyOf"]):
        del field["anyOf"]
        return _field({**options[0], **field}, whole)
    if "$ref" in field:
        return {**whole["$defs"][field.pop("$ref").rpartition("/")[2]], **field}
    if "const" in field:
        field["enum"] = [field.pop("const")]
    if isinstance(field.get("items"), dict):
        field["items"] = _field(field["items"], whole)
    return field
