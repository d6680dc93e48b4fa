"""Turns what the app's function returns into a reply for the library.

The objects of the official SDK and of FastMCP are known by their names, since neither is imported.
"""

from __future__ import annotations

import inspect
from collections import abc
from typing import Any, Callable, Optional, Tuple

from . import _abi
from ._content import Media, Result
from ._json import UnknownValue, listed, plain, to_json
from ._moved import spelt_for_mcp
from ._native import encode

# The kind of a reply, its data and its MIME type.
Reply = Tuple[int, bytes, Optional[str]]
Encode = Callable[[object], Reply]

_SDKS = ("mcp", "mcp_types", "fastmcp")
_BLOCKS = {"TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink"}
_MAKERS = ("to_image_content", "to_audio_content", "to_resource_content")

# The member that each type of content block needs.
_BLOCK_MEMBERS = {
    "text": "text",
    "image": "data",
    "audio": "data",
    "resource": "resource",
    "resource_link": "uri",
}


def sdk_names(cls: Any) -> frozenset[str]:
    """The names of the SDKs' classes that this class is or extends."""
    return frozenset(it.__name__ for it in cls.__mro__ if it.__module__.split(".")[0] in _SDKS)


def for_tool(
    result: object,
    is_structured: bool = True,
    wraps: bool = False,
    narrow: Callable[[Any], object] | None = None,
) -> Reply:
    """Turns a tool's result into a reply. With `wraps`, the output schema wants any value under the
    key `result`. `narrow` removes from a value whatever the tool's return hint does not declare."""
    if isinstance(result, str):
        return _abi.REPLY_TEXT, encode(result), None
    if isinstance(result, abc.Iterator):
        result = listed(result)
    whole = _whole_result(result)
    if whole is not None:
        return _reply(whole)
    if narrow:
        result = narrow(result)
    writer = _Writer()
    text = writer.json(result)
    if writer.attached:
        return _reply(writer.blocks(result))
    if wraps and text.startswith("{"):
        content = to_json([_text(text)])
        whole_text = f'{{"content":{content},"structuredContent":{{"result":{text}}}}}'
        return _abi.REPLY_RESULT, encode(whole_text), None
    is_json = is_structured or result is None
    return _abi.REPLY_JSON if is_json else _abi.REPLY_TEXT, encode(text), None


def for_resource(result: Any, uri: str) -> Reply:
    if isinstance(result, str):
        return _abi.REPLY_TEXT, encode(result), None
    if isinstance(result, Media):
        return _abi.REPLY_BYTES, result.data, result.mime_type
    if isinstance(result, (bytes, bytearray, memoryview)):
        return _abi.REPLY_BYTES, bytes(result), None
    names = sdk_names(type(result))
    if "ResourceResult" in names:
        return _reply(spelt_for_mcp(result.to_mcp_result(uri)))
    if "ReadResourceResult" in names:
        return _reply(spelt_for_mcp(result))
    return _abi.REPLY_JSON, encode(to_json(result, _plain_or_text)), None


def for_prompt(result: Any) -> Reply:
    names = sdk_names(type(result))
    if "PromptResult" in names:
        return _reply(spelt_for_mcp(result.to_mcp_prompt_result()))
    if "GetPromptResult" in names:
        return _reply(spelt_for_mcp(result))
    items = listed(result) if isinstance(result, (list, tuple, abc.Iterator)) else [result]
    return _reply({"messages": [message for item in items for message in _messages(item)]})


def _messages(item: Any) -> list[dict[str, Any]]:
    if isinstance(item, dict) and "role" in item:
        role, content = item["role"], item.get("content")
    elif sdk_names(type(item)) & {"Message", "PromptMessage"}:
        role, content = item.role, item.content
    else:
        role, content = "user", item
    return [{"role": role, "content": it} for it in _Writer(takes_dicts=True).blocks(content)]


def _reply(result: object) -> Reply:
    return _abi.REPLY_RESULT, encode(to_json(result, _plain_or_text)), None


def _whole_result(result: Any) -> object:
    names = sdk_names(type(result))
    if "CallToolResult" in names:
        return spelt_for_mcp(result)
    if not (isinstance(result, Result) or "ToolResult" in names):
        return None
    structure, is_error = result.structured_content, getattr(result, "is_error", False)
    content: object = _Writer(takes_dicts=True).blocks(result.content)
    if result.content is None and structure is not None:
        # For a success, the library writes the structure as text too, unless that is too large.
        content = _Writer().blocks(structure) if is_error else None
    members = {
        "content": content,
        "structuredContent": structure,
        "isError": True if is_error else None,
        "_meta": result.meta,
    }
    return {name: value for name, value in members.items() if value is not None}


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def is_content(value: object) -> bool:
    kind = type(value)
    if isinstance(value, Media) or hasattr(kind, "model_dump") and sdk_names(kind) & _BLOCKS:
        return True
    return any(hasattr(kind, maker) for maker in _MAKERS)


def _block(value: Any) -> Any:
    if isinstance(value, Media):
        notes = {"annotations": spelt_for_mcp(value.annotations)} if value.annotations else {}
        return {**value._block(), **notes}
    makers = [getattr(value, maker) for maker in _MAKERS if hasattr(value, maker)]
    return spelt_for_mcp(makers[0]() if makers else value)


def _plain_or_text(value: object) -> object:
    """Converts a value like `plain`, but falls back to `str` for an object that has no JSON and has
    its own `__str__` or `__repr__`, as an app's objects often do."""
    try:
        return plain(value)
    except UnknownValue:
        kind: Any = type(value)
        has_words = kind.__str__ is not object.__str__ or kind.__repr__ is not object.__repr__
        # A function that the app forgot to call, or a coroutine that it forgot to await, is an
        # error. Its text would pass for the result.
        is_pending = callable(value) or inspect.isawaitable(value) or inspect.isasyncgen(value)
        if is_pending or not has_words:
            raise
        return str(value)


class _Writer:
    """Writes one result. Content inside JSON, such as a picture, is sent as a block after that
    JSON."""

    def __init__(self, takes_dicts: bool = False) -> None:
        self._takes_dicts = takes_dicts
        self.attached: dict[int, object] = {}
        # The items of each iterator by its id, since a result may be written a second time.
        self._items: dict[int, tuple[object, list[Any]]] = {}

    def json(self, value: object) -> str:
        self.attached = {}
        return to_json(value, self._replace)

    def blocks(self, value: Any) -> list[Any]:
        if value is None:
            return []
        if isinstance(value, str):
            return [_text(value)]
        if isinstance(value, (list, tuple)):
            return [block for item in value for block in self.blocks(item)]
        if is_content(value):
            return [_block(value)]
        is_typed = isinstance(value, dict) and isinstance(value.get("type"), str)
        if self._takes_dicts and is_typed and _BLOCK_MEMBERS.get(value["type"]) in value:
            return [value]
        return [_text(self.json(value)), *map(_block, self.attached.values())]

    def _replace(self, value: object) -> object:
        if is_content(value):
            self.attached.setdefault(id(value), value)
            return f"(attachment {list(self.attached).index(id(value)) + 1} below)"
        if not isinstance(value, abc.Iterator):
            return _plain_or_text(value)
        if id(value) not in self._items:
            self._items[id(value)] = (value, listed(value))
        return self._items[id(value)][1]
