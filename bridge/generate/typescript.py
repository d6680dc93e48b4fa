"""Writes the TypeScript types."""

from __future__ import annotations

import json
import textwrap

from schema import NOTE, Field, Schema, doc, events, fields, reference, words

_SCALARS = {"string": "string", "boolean": "boolean", "integer": "number", "number": "number"}

# Types that are generated under another name. The package has its own type of each original name,
# which adds the app's functions or is a part of the Rust type.
_NAMES = {"BridgeOptions": "Settings", "ApprovalRequest": "Prompt", "CallInfo": "OpenCall"}


def types(schemas: dict[str, dict[str, Schema]]) -> str:
    every = {**schemas["given"], **schemas["got"]}
    writer = _Writer(every)
    parts = [f"// {NOTE}\n"]
    for name, schema in every.items():
        write = writer.events if name == "Event" else writer.definition
        parts.append(_comment(doc(schema), "") + write(name, is_given=name in schemas["given"]))
    names = sorted({name for it in schemas["given"].values() for name in it.get("properties", ())})
    listed = "".join(f'  "{name}",\n' for name in names)
    return "\n".join([*parts, f"export const OPTION_NAMES = [\n{listed}];\n"])


class _Writer:
    def __init__(self, schemas: dict[str, Schema]) -> None:
        self._schemas = schemas

    def definition(self, name: str, is_given: bool) -> str:
        schema = self._schemas[name]
        if words(schema):
            return f"export type {name} = {self._type(schema)};\n"
        members = "".join(self._member(field, is_given) for field in fields(schema))
        head = self._name(name).replace("<Context>", "<Context = unknown>")
        return f"export interface {head} {{\n{members}}}\n"

    def events(self, name: str, is_given: bool) -> str:
        text = "export interface Events<Context = unknown> {\n"
        for event, variant in events(self._schemas[name]).items():
            own = "; ".join(f"{it.name}: {self._type(it.schema)}" for it in fields(variant))
            rest = f" & {self._type(variant)}" if reference(variant) else ""
            text += _comment(doc(variant), "  ") + f"  {event}: {{ {own} }}{rest};\n"
        names = json.dumps(list(events(self._schemas[name])))
        return f"{text}}}\n\nexport const EVENT_NAMES = {names};\n"

    def _member(self, field: Field, is_given: bool) -> str:
        kind = "Context" if field.name == "context" else self._type(field.schema)
        if is_given:
            kind += " | undefined" * field.may_be_absent
        elif field.name == "context" or (field.is_nullable and not field.may_be_absent):
            kind += " | null"
        kind = f"readonly {kind}" if is_given and field.schema.get("type") == "array" else kind
        unit = " It is in milliseconds since 1970." * (field.name == "since")
        name = field.name + "?" * field.may_be_absent
        return f"{_comment(field.doc + unit, '  ')}  {name}: {kind};\n"

    def _type(self, schema: Schema) -> str:
        if name := reference(schema):
            return self._name(name)
        if choices := words(schema) or ([schema["const"]] if "const" in schema else []):
            return " | ".join(map(json.dumps, choices))
        if "items" in schema:
            return f"{self._type(schema['items'])}[]"
        if values := schema.get("additionalProperties"):
            return f"Record<string, {self._type({} if values is True else values)}>"
        return _SCALARS[schema["type"]] if "type" in schema else "unknown"

    def _name(self, name: str) -> str:
        return _NAMES.get(name, name) + "<Context>" * self._has_context(self._schemas[name])

    def _has_context(self, schema: Schema) -> bool:
        """Whether the app's context is somewhere in a value of this type."""
        if name := reference(schema):
            return self._has_context(self._schemas[name])
        if "properties" in schema:
            return any(
                it.name == "context" or self._has_context(it.schema) for it in fields(schema)
            )
        return "items" in schema and self._has_context(schema["items"])


def _comment(text: str, indent: str) -> str:
    if len(text) < 90:
        return f"{indent}/** {text} */\n" if text else ""
    lines = "".join(f"{indent} * {line}\n" for line in textwrap.wrap(text, 95))
    return f"{indent}/**\n{lines}{indent} */\n"
