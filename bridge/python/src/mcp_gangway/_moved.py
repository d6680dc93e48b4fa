"""The options of the official SDK and of FastMCP that a bridge does not have.

An option that changes nothing for a server inside an app is accepted, so that code written for
those SDKs works unchanged. An option that changes what a client may do is refused, since ignoring
it would drop a check in silence.
"""

from __future__ import annotations

import re
from typing import Any, Mapping

from ._errors import invalid

_OF_A_SERVER = """
    cache_hints cache_scope cache_ttl client_log_level debug dependencies dereference_schemas
    description event_store host icons include_fastmcp_meta json_response list_page_size log_level
    max_request_body_size max_sessions message_path mount_path on_duplicate on_duplicate_prompts
    on_duplicate_resources on_duplicate_tools port request_state_security retry_interval
    session_idle_timeout sse_path stateless_http streamable_http_path strict_input_validation
    transport_security warn_on_duplicate_prompts warn_on_duplicate_resources
    warn_on_duplicate_tools website_url
"""
_OF_AN_ITEM = "run_in_thread tags version"
_OF_THE_SDK = """
    exclude_tags experimental_capabilities extensions include_tags mask_error_details providers
    resources session_state_store subscriptions tool_serializer transforms
"""

_GRANTS = "a bridge decides who may call through its grants"
_REMEDIES = {
    "auth": _GRANTS,
    "auth_server_provider": _GRANTS,
    "token_verifier": _GRANTS,
    "exclude_args": "bind those arguments with functools.partial",
    "middleware": "use around_writes, on() or an approver",
    "task": "a slow call becomes a job by itself",
    "tasks": "a slow call becomes a job by itself",
    "timeout": "nothing can interrupt the app's thread",
    "app": 'give meta={"ui": ...}',
    **dict.fromkeys(_OF_THE_SDK.split(), "serve the server as it is with bridge.serve"),
}


def check_server_options(options: Mapping[str, Any]) -> None:
    _check("Bridge", options, _OF_A_SERVER)


def check_item_options(decorator: str, options: Mapping[str, Any]) -> None:
    _check(decorator, options, _OF_AN_ITEM)


def _check(function: str, options: Mapping[str, Any], ignored: str) -> None:
    for name, value in options.items():
        if name in _REMEDIES:
            if value:
                raise invalid(f"{function} does not support {name}; {_REMEDIES[name]}")
        elif name not in ignored.split():
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def names_of(app: object, name: object, title: str | None) -> dict[str, Any]:
    """Makes the options `app` and `title` from a server's name. A name such as "My Studio" becomes
    the title, and the app is then `my-studio`."""
    if (app is None) == (name is None):
        raise invalid('a Bridge needs one name, by which clients find it, as in Bridge("studio")')
    given = name if app is None else app
    if not isinstance(given, str) or re.fullmatch(r"[a-z0-9._-]*", given):
        return {"app": given}
    plain = re.sub(r"[^a-z0-9._-]+", "-", given.lower()).strip("-._")[:64]
    return {"app": plain or given, "title": title or given}


def spelt_for_mcp(value: Any) -> Any:
    """Converts one of the SDK's models, or a dict, to MCP's spelling, as from `read_only_hint` to
    `readOnlyHint`."""
    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if not isinstance(value, Mapping):
        return value
    return {
        re.sub(r"(?<=.)_(.)", lambda it: it[1].upper(), str(name)): member
        for name, member in value.items()
        if member is not None
    }
