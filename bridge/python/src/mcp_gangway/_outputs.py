"""A tool's output schema, from the hint of what it returns."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, NamedTuple

from ._annotations import Scope, has_model, origin, resolve
from ._content import Result
from ._errors import describe, invalid
from ._narrowing import has_fields, narrower
from ._results import Encode, for_tool, sdk_names
from ._schemas import Schema, Unmappable, rewritten, with_definitions_on_top
from ._shapes import REQUIRED, shape_of


class Output(NamedTuple):
    schema: Schema | None = None
    encode: Encode = for_tool


def output_of(name: str | None, hint: Any, scope: Scope, is_structured: bool | None) -> Output:
    """Makes a tool's output schema and its encoder from its return hint. `is_structured` is the
    tool's option `structured_output`."""
    if is_structured is False:
        return Output(None, functools.partial(for_tool, is_structured=False))
    narrow = None
    try:
        hint = _payload(resolve(hint, scope))
        narrow = None if hint is REQUIRED else narrower(hint, scope)
        if not is_structured and not _is_record(hint):
            return Output(None, functools.partial(for_tool, narrow=narrow))
        if hint is REQUIRED:
            raise Unmappable("it has no hint of what it returns")
        exact = shape_of(hint, scope, is_output=True).schema
        schema = rewritten(exact, _lenient)
        encode = functools.partial(for_tool, narrow=_with_models(narrow, hint, scope, exact))
        if schema.get("type") == "object":
            return Output(with_definitions_on_top(schema), encode)
        wrapped = {"type": "object", "properties": {"result": schema}, "required": ["result"]}
        return Output(with_definitions_on_top(wrapped), functools.partial(encode, wraps=True))
    except Exception as cause:
        # The app has not asked for a schema, and the tool works without one.
        if not is_structured:
            return Output(None, functools.partial(for_tool, narrow=narrow))
        why = cause if isinstance(cause, Unmappable) else describe(cause)
        raise invalid(
            f"there is no output schema for {name}: {why}; change the hint, or give output_schema"
        ) from cause


def _with_models(
    narrow: Callable[[Any], object] | None, hint: Any, scope: Scope, schema: Schema
) -> Callable[[Any], object] | None:
    """Puts pydantic in the place of `narrow` where the schema has a model, so that a result gets
    the model's aliases and defaults too."""
    is_named = has_model(hint, scope)
    if narrow and (is_named or _has_model_within(schema)):
        from ._pydantic import adapt

        with contextlib.suppress(Unmappable):
            dump = adapt(hint, (), scope, True, "it has a model")[1]
            # The fields of a dataclass may hold values that pydantic does not know.
            return lambda it: dump(it) if is_named or isinstance(it, (dict, list)) else narrow(it)
    return narrow


def _has_model_within(schema: Schema) -> bool:
    """Whether a pydantic model is somewhere in the schema. Of the classes with fields, only a model
    has a schema without `additionalProperties`."""
    parts: list[Schema] = []

    def note(part: Schema) -> Schema:
        parts.append(part)
        return part

    rewritten(schema, note)
    return any("properties" in it and "additionalProperties" not in it for it in parts)


def _payload(hint: Any) -> Any:
    """Returns the hint of a result's structured content. In the SDK,
    `Annotated[CallToolResult, Model]` is a whole result whose structured content is a `Model`."""
    base = getattr(hint, "__origin__", None)
    is_whole = base is Result or isinstance(base, type) and "CallToolResult" in sdk_names(base)
    return hint.__metadata__[0] if is_whole and hasattr(hint, "__metadata__") else hint


def _is_record(hint: Any) -> bool:
    """Whether the hint is a dataclass, a `TypedDict` or a model, other than the SDK's own
    classes."""
    cls = origin(origin(hint))
    return has_fields(cls) and not sdk_names(cls)


def _lenient(schema: Schema) -> Schema:
    """Drops `format` and `additionalProperties: false` from an output schema, since valid results
    break them: a subclass has more fields, and a time without a zone is no `date-time`."""
    schema.pop("format", None)
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    return schema
