"""Reads the notes in `Annotated`, and pydantic's `Field`, without importing their libraries."""

from __future__ import annotations

from typing import Any, Iterable

from ._schemas import JSON_TYPES, LENGTHS, WORD_ESCAPE, Schema, Unmappable

_BOUNDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}
_LENGTHS = {"min_length": "min", "max_length": "max"}
_LIMITS = (*_BOUNDS, *_LENGTHS, "pattern")

# The attributes of a `Field` that only describe it, and do not restrict its values.
_WORDS = ("title", "description", "examples")


def is_field(value: object) -> bool:
    """Whether this is what pydantic's `Field` returns."""
    return type(value) not in JSON_TYPES and any(
        it.__name__ == "FieldInfo" for it in type(value).__mro__
    )


class Notes:
    """All that the notes on one hint say."""

    def __init__(self, notes: Iterable[Any]) -> None:
        # The members that go into the schema unchanged.
        self.schema: Schema = {}
        # The notes that restrict the value, as pydantic takes them.
        self.constraints: list[Any] = []
        self._limits: list[tuple[str, Any]] = []
        self._are_plain = True
        for note in notes:
            self._read(note)

    def limited(self, schema: Schema) -> Schema | None:
        """The schema with the constraints, or None if it cannot express them all."""
        result: Schema | None = schema if self._are_plain else None
        for name, limit in self._limits:
            result = None if result is None else _limited(result, name, limit)
        return result

    def _read(self, note: Any) -> None:
        kind = type(note)
        if isinstance(note, str):
            self.schema["description"] = note
        elif isinstance(note, dict):
            self.schema.update(note)
        elif is_field(note):
            self._read_field(note)
        elif isinstance(getattr(note, "documentation", None), str):
            self.schema["description"] = note.documentation
        elif hasattr(kind, "__is_annotated_types_grouped_metadata__"):
            for part in note:
                self._read(part)
        elif note is not None and kind.__name__ not in ("Unit", "Strict", "deprecated"):
            self._read_constraint(note)

    def _read_field(self, field: Any) -> None:
        if not hasattr(field, "metadata"):
            raise Unmappable("its Field is of pydantic 1, and only pydantic 2 can be read")
        self.schema.update({it: getattr(field, it) for it in _WORDS if getattr(field, it)})
        if isinstance(field.json_schema_extra, dict):
            self.schema.update(field.json_schema_extra)
        if getattr(field, "deprecated", None):
            self.schema["deprecated"] = True
        if field.discriminator is not None:
            self.constraints.append(type(field)(discriminator=field.discriminator))
            self._are_plain = False
        for note in field.metadata:
            self._read(note)

    def _read_constraint(self, note: Any) -> None:
        library = type(note).__module__.split(".")[0]
        is_pydantics = hasattr(note, "__get_pydantic_core_schema__")
        is_known = library in ("pydantic", "annotated_types")
        if not (is_known or is_pydantics or hasattr(note, "__get_pydantic_json_schema__")):
            raise Unmappable(f"the note {note!r} in Annotated is no constraint that can be read")
        limits = [(it, getattr(note, it)) for it in _LIMITS if getattr(note, it, None) is not None]
        others = [it for it, given in getattr(note, "__dict__", {}).items() if given is not None]
        self.constraints.append(note)
        self._limits += limits
        if is_pydantics or not limits or not set(others) <= set(_LIMITS):
            self._are_plain = False


def _limited(schema: Schema, name: str, limit: Any) -> Schema | None:
    kind = schema.get("type")
    if "anyOf" in schema:
        options = [_limited(option, name, limit) for option in schema["anyOf"]]
        return None if None in options else {**schema, "anyOf": options}
    if kind == "null":
        return schema
    if name in _BOUNDS and kind in ("integer", "number") and isinstance(limit, (int, float)):
        key = _BOUNDS[name]
    elif name in _LENGTHS and kind in LENGTHS and "format" not in schema:
        key = _LENGTHS[name] + LENGTHS[kind]
    elif name == "pattern" and kind == "string" and isinstance(limit, str):
        if WORD_ESCAPE.search(limit):
            return None
        key = name
    else:
        return None
    # A second limit of the same kind must not undo the first.
    return {**schema, key: limit} if schema.get(key, limit) == limit else None
