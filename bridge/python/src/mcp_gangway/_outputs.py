"""A tool's output schema, from the hint of what it returns."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, NamedTuple

from ._annotations import Scope, has_model, origin, resolve
from ._content import Result
from ._errors import describe, invalid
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
    try:
        hint = _payload(resolve(hint, scope))
        if not is_structured and not _is_record(hint):
            return Output()
        if hint is REQUIRED:
            raise Unmappable("it has no hint of what it returns")
        exact = shape_of(hint, scope, is_output=True).schema
        schema = rewritten(exact, _lenient)
        encode = functools.partial(for_tool, narrow=_narrower(hint, scope, exact))
        if schema.get("type") == "object":
            return Output(with_definitions_on_top(schema), encode)
        wrapped = {"type": "object", "properties": {"result": schema}, "required": ["result"]}
        return Output(with_definitions_on_top(wrapped), functools.partial(encode, wraps=True))
    except Exception as cause:
        # The app has not asked for a schema, and the tool works without one.
        if not is_structured:
            return Output()
        why = cause if isinstance(cause, Unmappable) else describe(cause)
        raise invalid(
            f"there is no output schema for {name}: {why}; change the hint, or give output_schema"
        ) from cause


def _narrower(hint: Any, scope: Scope, schema: Schema) -> Callable[[Any], object]:
    """Returns a function that removes from a result whatever the hint does not declare. An app may
    rely on the hint to keep a key such as a password from clients."""
    is_named = has_model(hint, scope)
    if is_named or _has_model_within(schema):
        from ._pydantic import adapt

        with contextlib.suppress(Unmappable):
            dump = adapt(hint, (), scope, True, "it has a model")[1]
            # A dataclass is left as it is. It has only its own fields, and they may hold values
            # that pydantic does not know.
            return lambda it: dump(it) if is_named or isinstance(it, (dict, list)) else it
    return functools.partial(_declared, schema)


def _has_model_within(schema: Schema) -> bool:
    """Whether a pydantic model is somewhere in the schema. Of the classes with fields, only a model
    has a schema without `additionalProperties`."""
    parts: list[Schema] = []

    def note(part: Schema) -> Schema:
        parts.append(part)
        return part

    rewritten(schema, note)
    return any("properties" in it and "additionalProperties" not in it for it in parts)


def _declared(schema: Any, value: Any) -> object:
    """The value, in which each dict that stands for a class has only the fields of that class."""
    if not isinstance(value, (dict, list, tuple)) or not isinstance(schema, dict) or not schema:
        return value
    if "anyOf" in schema:
        kind = "object" if isinstance(value, dict) else "array"
        options = [it for it in schema["anyOf"] if it.get("type", kind) == kind]
        return _declared(_closest(options, value), value)
    if not isinstance(value, dict):
        items = schema.get("items")
        return [_declared(items, it) for it in value] if items else value
    known = schema.get("properties", {})
    # A model's schema has `additionalProperties` only if the model keeps unknown keys.
    others = schema.get("additionalProperties", not known)
    kept = value if others is not False else [key for key in value if key in known]
    return {key: _declared(known.get(key, others), value[key]) for key in kept}


def _closest(options: list[Schema], value: Any) -> Schema | None:
    """Chooses the option of a union that keeps the most keys of a dict. For a list, there is a
    choice only if the union has a single option that can be a list."""
    if not isinstance(value, dict):
        return options[0] if len(options) == 1 else None
    whole = [it for it in options if all(key in value for key in it.get("required", ()))]
    return max(
        whole, key=lambda it: len(value.keys() & it.get("properties", value).keys()), default=None
    )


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
    marks = ("__dataclass_fields__", "__total__", "__pydantic_validator__")
    return isinstance(cls, type) and any(hasattr(cls, it) for it in marks) and not sdk_names(cls)


def _lenient(schema: Schema) -> Schema:
    """Drops `format` and `additionalProperties: false` from an output schema, since valid results
    break them: a subclass has more fields, and a time without a zone is no `date-time`."""
    schema.pop("format", None)
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    return schema
