"""Resource templates, and the completion of their arguments and those of prompts."""

from __future__ import annotations

import inspect
import json
import re
from typing import Any, Callable

from ._records import record, to_wire


def is_template(uri: str) -> bool:
    return "{" in uri


def with_security(meta: Any, security: Any, uri: str) -> Any:
    """A template's `meta`, with the variables that the SDK's `ResourceSecurity` exempts."""
    if security is None:
        return meta
    checks_paths = security.reject_path_traversal or security.reject_absolute_paths
    names = security.exempt_params if checks_paths else _variables(uri)
    return {**(meta or {}), "gangway/anyPath": sorted(names)}


def _variables(uri: str) -> set[str]:
    return {name for it in re.findall(r"\{(.*?)\}", uri) for name in re.findall(r"\w+", it)}


def completer(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a function of the SDK's `ref`, `argument` and `context`, so that it takes JSON."""

    def complete(ref: Any, argument: Any, context: Any) -> object:
        kind = "PromptReference" if "name" in ref else "ResourceTemplateReference"
        earlier = record("CompletionContext", context) if context else None
        result = function(record(kind, ref), record("CompletionArgument", argument), earlier)
        return _later(result) if inspect.isawaitable(result) else _plain(result)

    return complete


async def _later(result: Any) -> object:
    return _plain(await result)


def _plain(result: object) -> object:
    return json.loads(to_wire(result))
