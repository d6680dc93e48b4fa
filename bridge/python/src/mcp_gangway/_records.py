"""MCP's objects as the SDK's users know them, whether or not the app has the SDK."""

from __future__ import annotations

import sys
from typing import Any, Dict

from ._json import plain, to_json
from ._native import encode


class Record(Dict[str, Any]):
    """A JSON object whose members are attributes too, spelt as `stopReason` or as `stop_reason`. A
    member that the client has left out is None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self.get(camel_case(name), self.get(name))
        return [_nested(it) for it in value] if isinstance(value, list) else _nested(value)


def _nested(value: Any) -> Any:
    return Record(value) if type(value) is dict else value


def camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(it.capitalize() for it in others)


def record(kind: str, data: dict[str, Any]) -> Any:
    """Makes an object of the SDK's class `kind` if the app has imported the SDK, so that
    `isinstance` works. Otherwise it makes a `Record`."""
    model = getattr(sys.modules.get("mcp.types"), kind, None)
    return model.model_validate(data) if model else Record(data)


def to_wire(value: object) -> bytes:
    """JSON, in which the SDK's objects are spelt as MCP spells them."""
    return encode(to_json(value, _plain_model))


def _plain_model(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    return plain(value)
