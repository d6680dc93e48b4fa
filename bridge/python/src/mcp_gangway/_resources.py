"""Reads the app's own resources for `Context.read_resource`."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, List, NamedTuple

from ._abi import RESOURCES, TEMPLATES
from ._errors import invalid
from ._native import c_string
from ._records import to_wire

if TYPE_CHECKING:
    from ._bridge import Bridge
    from ._context import Context


class Content(NamedTuple):
    content: str | bytes
    mime_type: str
    meta: Any = None


class Contents(List[Content]):
    """A list, as in the SDK. FastMCP has the same list under `contents`."""

    @property
    def contents(self) -> list[Content]:
        return self


async def read(bridge: Bridge, context: Context, uri: str) -> Contents:
    found = bridge._native.fetch("find_resource", c_string(uri))
    handlers = (
        bridge._handler(it, found["name"], bridge._declared) for it in (RESOURCES, TEMPLATES)
    )
    handler = next(filter(None, handlers), None)
    if handler is None:
        raise invalid(f"the resource {uri} was removed or replaced")
    result: Any = handler.run(context.call, found["arguments"], context)
    result = await result if inspect.isawaitable(result) else result
    if isinstance(result, str):
        content = Content(result, "text/plain")
    elif isinstance(result, (bytes, bytearray)):
        content = Content(bytes(result), "application/octet-stream")
    elif isinstance(getattr(result, "data", None), bytes):
        return Contents([Content(result.data, result.mime_type)])
    else:
        content = Content(to_wire(result).decode(), "application/json")
    return Contents([content._replace(mime_type=found["mimeType"] or content.mime_type)])
