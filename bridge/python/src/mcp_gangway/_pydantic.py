"""Uses the app's own pydantic for the schemas and values that need it: models and validators."""

from __future__ import annotations

import inspect
import sys
import typing
from typing import Any, Callable, Sequence

from ._annotations import Scope, Subscripted, form, resolve
from ._errors import describe
from ._json import plain
from ._schemas import WORD_ESCAPE, Schema, Unmappable, rewritten

# How many of a model's faults one refusal names.
_MAX_FAULTS = 8

_DEFINITIONS = "#/$defs/"


def adapt(
    hint: Any, notes: Sequence[Any], scope: Scope, is_output: bool, why: str
) -> tuple[Schema, Callable[[Any], Any]]:
    """Has pydantic make the schema of a hint and its converter. `why` says why the package cannot
    do that itself, for the error. With `is_output`, the converter removes from a result whatever
    the hint does not declare."""
    try:
        # The modules are named in strings, so that a tool that freezes an app does not add them.
        pydantic, extensions = map(__import__, ("pydantic", "typing_extensions"))
        make_adapter = pydantic.TypeAdapter
    except (ImportError, AttributeError):
        raise Unmappable(why) from None
    try:
        real = _real(hint, scope)
        adapter = make_adapter(extensions.Annotated[(real, *notes)] if notes else real)
        schema = adapter.json_schema(mode="serialization" if is_output else "validation")
    except Exception as cause:
        raise Unmappable(f"{why}, and pydantic says {describe(cause).splitlines()[0]}") from cause

    # In a result, the app may use a field's Python name in place of its alias, and may put its own
    # objects where any type will do. Pydantic can be told to accept both from 2.11 on.
    is_lenient = is_output and "by_name" in inspect.signature(adapter.validate_python).parameters
    options = {"by_alias": True, "by_name": True} if is_lenient else {}
    dump_options = {"fallback": plain} if is_lenient else {}

    def convert(value: Any) -> Any:
        try:
            return adapter.validate_python(value, **options)
        except pydantic.ValidationError as error:
            raise ValueError("; ".join(map(_clause, error.errors()[:_MAX_FAULTS]))) from None

    def dump(result: Any) -> Any:
        valid = convert(result)
        # As in the SDK, a model that is the whole result keeps the fields of its own class.
        if isinstance(valid, pydantic.BaseModel):
            return valid
        return adapter.dump_python(valid, mode="json", by_alias=True, **dump_options)

    return rewritten(_inlined(schema), _with_pattern_in_words), dump if is_output else convert


def _with_pattern_in_words(schema: Schema) -> Schema:
    """Moves a pattern of word characters into the description, and leaves its check to pydantic.
    The library would refuse "Würfel" for such a pattern."""
    if WORD_ESCAPE.search(schema.get("pattern", "")):
        rule = f"It must match the pattern {schema.pop('pattern')}"
        schema["description"] = f"{schema.get('description', '')}\n{rule}".lstrip()
    return schema


def _clause(fault: Any) -> str:
    place = "/".join(map(str, fault["loc"]))
    return f'in "{place}", {fault["msg"]}' if place else str(fault["msg"])


def _real(hint: Any, scope: Scope) -> Any:
    """The hint as `typing` would have made it, had it not been postponed."""
    hint = resolve(hint, scope)
    if hasattr(hint, "__metadata__"):
        return hint.copy_with((_real(hint.__origin__, scope),))
    if form(hint) == "Literal" or isinstance(hint, type) and not hasattr(hint, "__args__"):
        return hint
    parts = tuple(_real(it, scope) for it in getattr(hint, "__args__", ()))
    if not isinstance(hint, Subscripted):
        return hint.copy_with(parts) if parts and hasattr(hint, "copy_with") else hint
    base = hint.__origin__
    if sys.version_info < (3, 9) and base in (list, dict, set, tuple):
        base = getattr(typing, base.__name__.title())
    return base[parts[0] if len(parts) == 1 else parts]


def _inlined(schema: Schema) -> Schema:
    """Replaces each `$ref` with its definition, since many clients follow no `$ref`. Only a model
    that contains itself keeps one."""
    definitions = schema.pop("$defs", {})
    kept: Schema = {}

    def inline(part: Schema, within: tuple[str, ...]) -> Any:
        def change(inner: Schema) -> Schema:
            # `discriminator` is no keyword of JSON Schema, and refers to the definitions that go
            # away.
            inner.pop("discriminator", None)
            for name, member in inner.get("properties", {}).items():
                if (
                    isinstance(member, dict)
                    and member.get("title") == name.replace("_", " ").title()
                ):
                    del member["title"]
            name = inner.get("$ref", "")[len(_DEFINITIONS) :]
            if name in within:
                kept[name] = definitions[name]
            elif name in definitions:
                del inner["$ref"]
                return {**inline(definitions[name], (*within, name)), **inner}
            return inner

        return rewritten(part, change)

    result: Schema = inline(schema, ())
    done: Schema = {}
    while len(done) < len(kept):
        done.update({name: inline(kept[name], (name,)) for name in list(kept) if name not in done})
    return {**result, "$defs": done} if done else result
