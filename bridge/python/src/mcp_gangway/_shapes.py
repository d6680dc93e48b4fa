"""Makes a JSON schema for a type hint, and a converter from JSON that fits it to that type."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import inspect
import json
import sys
import typing
from collections import abc
from typing import Any, Callable, NamedTuple, Sequence

from ._annotations import Scope, arguments, form, has_model, origin, resolve, scope_of
from ._json import to_json
from ._notes import Notes, is_field
from ._schemas import JSON_TYPES, Schema, Unmappable, fits, losses

# What each kind of collection is built as.
_COLLECTIONS: dict[Any, Any] = {
    list: list,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Iterable: list,
    abc.Collection: list,
    collections.deque: collections.deque,
    set: set,
    abc.Set: set,
    frozenset: frozenset,
}

# Stands for the default of a member that has none.
REQUIRED = inspect.Parameter.empty


def _same(value: Any) -> Any:
    return value


def _whole(value: Any) -> int:
    if isinstance(value, float) and abs(value) > 2**53:
        raise ValueError(f"{value:g} is too large to arrive exactly")
    return int(value)


def _refuse_name(_: object) -> None:
    raise ValueError("the schema has another name for it")


class Shape(NamedTuple):
    schema: Schema
    # Converts a value that fits the schema. It raises ValueError for one that it still refuses.
    convert: Callable[[Any], Any] = _same


# The shapes of the plain types. Numbers are converted, since JSON does not tell 2 from 2.0.
_PLAIN: dict[Any, Shape] = {
    **{cls: Shape({"type": name}) for cls, name in JSON_TYPES.items() if cls not in (list, dict)},
    int: Shape({"type": "integer"}, _whole),
    float: Shape({"type": "number"}, float),
    bytes: Shape({"type": "string"}, str.encode),
}


class Member(NamedTuple):
    """A parameter, or a field of a class."""

    name: str
    shape: Shape
    is_required: bool
    default: Any = None
    # Its name in JSON, if that is another.
    alias: str | None = None
    # Makes its default, if the function or the class does not have that itself.
    fill: Callable[[], Any] | None = None


class WrongMember(ValueError):
    """A converter has refused the value of a member."""

    def __init__(self, key: str, cause: Exception) -> None:
        inner = cause if isinstance(cause, WrongMember) else None
        self.place: str = f"{key}/{inner.place}" if inner else key
        self.why: str = inner.why if inner else str(cause)
        super().__init__(f'"{self.place}" is refused: {self.why}')


def shape_of(hint: Any, scope: Scope, is_output: bool = False) -> Shape:
    """Makes the shape of a hint. With `is_output`, the schema describes what the app returns, and
    the converter is of no use."""
    return _Reader(scope, is_output).shape(hint)


def member_of(name: str, hint: Any, default: Any, scope: Scope) -> Member:
    """A parameter. Its default may be `REQUIRED` or a `Field`."""
    return _Reader(scope, False).member(name, hint, default)


def object_of(
    members: list[Member], build: Callable[..., Any] = dict, rest: Shape | None = None
) -> Shape:
    """An object whose members `build` takes as keywords. Without `rest`, it has only these."""
    by_key = {member.alias or member.name: member for member in members}
    schema: Schema = {"type": "object"}
    schema["properties"] = {key: _with_default(member) for key, member in by_key.items()}
    if any(member.is_required for member in members):
        schema["required"] = [key for key, member in by_key.items() if member.is_required]
    schema["additionalProperties"] = (rest.schema or True) if rest else False
    converters = {key: (member.name, member.shape.convert) for key, member in by_key.items()}
    for member in members if rest else ():
        # If a member has an alias, a value under its own name would reach it unchecked, as one of
        # the rest. So that name is refused.
        converters.setdefault(member.name, (member.name, _refuse_name))
    fills = [(member.name, member.fill) for member in members if member.fill]
    convert_rest = rest.convert if rest else _same

    def convert(value: Any) -> Any:
        keywords = {}
        for key, given in value.items():
            name, convert_one = converters.get(key) or (key, convert_rest)
            try:
                keywords[name] = convert_one(given)
            except (ValueError, OverflowError) as cause:
                raise WrongMember(key, cause) from cause
        for name, fill in fills:
            if name not in keywords:
                keywords[name] = fill()
        return build(**keywords)

    return Shape(schema, convert)


def from_text(shape: Shape) -> Shape:
    """Adapts a shape to an argument that MCP sends as a string whatever its type, as for a
    prompt."""

    def convert(text: str) -> Any:
        value: object = text
        if not fits(shape.schema, text):
            try:
                value = json.loads(text.lower() if text in ("True", "False") else text)
            except ValueError:
                value = text
            if not fits(shape.schema, value):
                raise ValueError(f"it must fit the schema {to_json(shape.schema)}")
        return shape.convert(value)

    return Shape(shape.schema, convert)


class _Reader(NamedTuple):
    scope: Scope
    is_output: bool
    # The hints that the one being read is a part of.
    within: tuple[Any, ...] = ()

    def shape(self, hint: Any) -> Shape:
        hint = resolve(hint, self.scope)
        if type(hint) is type and hint in _PLAIN:
            return _PLAIN[hint]
        if any(hint is outer for outer in self.within):
            raise _ContainsItself(hint)
        try:
            return _Reader(self.scope, self.is_output, (*self.within, hint))._read(hint)
        except _ContainsItself as cause:
            if cause.args[0] is not hint:
                raise
            return self._by_pydantic(hint, f"{_name(hint)} contains itself")

    def member(self, name: str, hint: Any, default: Any) -> Member:
        hint = resolve(hint, self.scope)
        notes: tuple[Any, ...] = getattr(hint, "__metadata__", ())
        fields = list(filter(is_field, (*notes, default)))
        if not fields:
            is_required = default is REQUIRED
            return Member(name, self.shape(hint), is_required, None if is_required else default)
        is_own = not is_field(default) and default is not REQUIRED
        base = hint.__origin__ if notes else hint
        notes = (*notes, default) if is_field(default) else notes
        shape = self._annotated(base, notes)
        aliases = [it.validation_alias or it.alias for it in fields]
        alias = next(filter(None, reversed(aliases)), None)
        if not isinstance(alias, (str, type(None))):
            raise Unmappable("the alias of its Field is not a string")
        alias = None if self.is_output else alias
        giver = next((it for it in reversed(fields) if not it.is_required()), None)
        if is_own:
            member = Member(name, shape, False, default, alias)
        elif giver is None:
            return Member(name, shape, True, None, alias)
        else:
            shown = None if giver.default_factory else giver.default
            make = functools.partial(giver.get_default, call_default_factory=True)
            member = Member(name, shape, False, shown, alias, make)
        if self.is_output or not any(it.validate_default for it in fields):
            return member
        why = "validate_default needs a type that pydantic knows"
        validate = self._by_pydantic(base, why, Notes(notes).constraints).convert
        fill = member.fill or (lambda: default)
        return member._replace(fill=lambda: validate(fill()))

    def _read(self, hint: Any) -> Shape:
        base, parts, special = origin(hint), arguments(hint), form(hint)
        if hint is Any or hint is object:
            return Shape({})
        if hint is None:
            return _PLAIN[type(None)]
        if hasattr(hint, "__metadata__"):
            return self._annotated(hint.__origin__, hint.__metadata__)
        if hasattr(hint, "__supertype__"):
            return self.shape(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self.shape(hint.__value__)
        if special in ("Required", "NotRequired", "ReadOnly"):
            return self.shape(parts[0])
        if special == "Union":
            return self._union(hint, parts)
        if special == "Literal":
            return _choice(parts)
        if not isinstance(base, type):
            raise Unmappable(f"{_name(hint)} is not a type that JSON has")
        if base in _COLLECTIONS:
            return _collection(_COLLECTIONS[base], self.shape(parts[0] if parts else Any))
        if base is tuple:
            return self._tuple(hint, parts)
        if base in (dict, abc.Mapping, abc.MutableMapping):
            return _mapping(*(self.shape(it) for it in parts or (str, Any)))
        return self._class(base) or self._by_pydantic(
            hint, f"{_name(hint)} is not a type that JSON has"
        )

    def _annotated(self, hint: Any, given: Sequence[Any]) -> Shape:
        notes = Notes(given)
        why = f"its constraints {notes.constraints} need pydantic 2 and a type that they suit"
        try:
            shape = self.shape(hint)
            schema = notes.limited(shape.schema)
        except Unmappable:
            # With constraints, try pydantic, since a validator can make a value of any class.
            if not notes.constraints:
                raise
            schema = None
        if schema is None:
            shape = self._by_pydantic(hint, why, notes.constraints)
            schema = shape.schema
        return Shape({**schema, **notes.schema}, shape.convert)

    def _union(self, hint: Any, parts: tuple[Any, ...]) -> Shape:
        options = [self.shape(it) for it in parts]
        shape = _union(options)
        if self.is_output or len(_without_none(options)) == 1 or not has_model(hint, self.scope):
            return shape
        # A model's schema does not show all that it takes, so pydantic chooses among objects,
        # unless another of the options is unknown to it.
        with contextlib.suppress(Unmappable):
            choose = self._by_pydantic(hint, "it has a model").convert
            return Shape(
                shape.schema, lambda it: choose(it) if type(it) is dict else shape.convert(it)
            )
        return shape

    def _tuple(self, hint: Any, parts: tuple[Any, ...]) -> Shape:
        if getattr(hint, "__args__", None) in ((), ((),)) and hint is not typing.Tuple:
            raise Unmappable("it is always empty")
        if not parts or parts[-1] is ...:
            return _collection(tuple, self.shape(parts[0] if parts else Any))
        return _fixed_tuple([self.shape(it) for it in parts])

    def _class(self, cls: Any) -> Shape | None:
        if hasattr(cls, "__get_pydantic_core_schema__") or hasattr(cls, "__pydantic_validator__"):
            return None
        if issubclass(cls, enum.Enum):
            return _choice(tuple(cls))
        # `pathlib` is slow to import, and an app with such a hint has imported it already.
        if "pathlib" in sys.modules and issubclass(cls, sys.modules["pathlib"].PurePath):
            return Shape({"type": "string"}, cls)
        if hasattr(cls, "__dataclass_fields__"):
            return self._dataclass(cls)
        if issubclass(cls, dict) and hasattr(cls, "__total__"):
            return self._typed_dict(cls)
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            hints = getattr(cls, "__annotations__", {})
            items = [self._of(cls, name).shape(hints.get(name, Any)) for name in cls._fields]
            shape = _fixed_tuple(items)
            least = len(items) - len(getattr(cls, "_field_defaults", ()))
            schema = shape.schema if self.is_output else {**shape.schema, "minItems": least}
            return Shape(schema, lambda value: cls(*shape.convert(value)))
        from ._formats import format_of

        found = format_of(cls)
        return Shape(*found) if found else None

    def _dataclass(self, cls: Any) -> Shape:
        import dataclasses

        fields = [field for field in dataclasses.fields(cls) if field.init or self.is_output]
        for name in inspect.signature(cls.__init__).parameters.keys() - {"self"}:
            if name not in (field.name for field in fields) and not self.is_output:
                raise Unmappable(f"{_name(cls)} takes {name!r}, which is not a field")
        members = []
        for field in fields:
            default = field.default
            if default is dataclasses.MISSING:
                default = REQUIRED if field.default_factory is dataclasses.MISSING else None
            member = self._of(cls, field.name).member(field.name, field.type, default)
            if field.default_factory is not dataclasses.MISSING:
                member = member._replace(fill=None)
            if self.is_output and field.default is None and not fits(member.shape.schema, None):
                member = member._replace(shape=_union([member.shape, _PLAIN[type(None)]]))
            members.append(member)
        return object_of(members, cls)

    def _typed_dict(self, cls: Any) -> Shape:
        members = []
        for name, annotation in cls.__annotations__.items():
            reader = self._of(cls, name)
            hint = resolve(annotation, reader.scope)
            members.append(Member(name, reader.shape(hint), is_required_key(cls, name, hint)))
        return object_of(members)

    def _of(self, cls: type, field: str) -> _Reader:
        return self._replace(scope=scope_of(cls, field, self.scope))

    def _by_pydantic(self, hint: Any, why: str, notes: Sequence[Any] = ()) -> Shape:
        from ._pydantic import adapt

        return Shape(*adapt(hint, notes, self.scope, self.is_output, why))


class _ContainsItself(Exception):
    """A hint contains itself. The exception's argument is that hint."""


def is_required_key(typed_dict: Any, name: str, hint: Any) -> bool:
    """Whether a key of a TypedDict is required. The hint is checked first, since a TypedDict cannot
    see `NotRequired` in a postponed annotation."""
    marker = form(hint.__origin__ if hasattr(hint, "__metadata__") else hint)
    if marker in ("Required", "NotRequired"):
        return marker == "Required"
    keys = getattr(typed_dict, "__required_keys__", None)
    return bool(typed_dict.__total__) if keys is None else name in keys


def _with_default(member: Member) -> Schema:
    default = member.default
    if default is None or isinstance(default, abc.Iterator):
        return member.shape.schema
    try:
        is_plain = type(default) in (str, int, bool) or type(default) is list and not default
        shown = default if is_plain else json.loads(to_json(default))
    except (TypeError, ValueError):
        return member.shape.schema
    return {**member.shape.schema, "default": shown}


def _choice(options: tuple[Any, ...]) -> Shape:
    values = [it.value if isinstance(it, enum.Enum) else it for it in options]
    kinds = {JSON_TYPES.get(type(value)) for value in values}
    if not values or kinds & {None, "array", "object"}:
        raise Unmappable("its choices are not all strings, numbers, booleans or None")
    schema = {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}
    # The key says whether the value is a bool, since True equals 1 and is a different choice.
    by_value = {(value, isinstance(value, bool)): it for value, it in zip(values, options)}
    return Shape(schema, lambda value: by_value[value, isinstance(value, bool)])


def _collection(build: Any, item: Shape) -> Shape:
    schema, convert = {"type": "array", "items": item.schema}, item.convert
    if convert is _same:
        return Shape(schema, _same if build is list else build)
    return Shape(schema, lambda value: build(map(convert, value)))


def _fixed_tuple(items: list[Shape]) -> Shape:
    schema: Schema = {"type": "array", "minItems": len(items), "maxItems": len(items)}
    if all(item == items[0] for item in items):
        alike = _collection(tuple, items[0])
        return Shape({**alike.schema, **schema}, alike.convert)
    schemas = [item.schema for item in items]
    # Some clients refuse an array without `items`.
    if all(other == schemas[0] for other in schemas):
        schema["items"] = schemas[0]
    else:
        schema.update(prefixItems=schemas, items={})
    return Shape(schema, lambda value: tuple(a.convert(b) for a, b in zip(items, value)))


def _mapping(key: Shape, item: Shape) -> Shape:
    if key.schema == {"type": "integer"}:
        key = Shape({"type": "string", "pattern": "^(0|-?[1-9][0-9]*)$"}, int)
    if key.schema and key.schema.get("type") != "string":
        raise Unmappable("the keys of a JSON object are strings")
    schema: Schema = {"type": "object"}
    if item.schema:
        schema["additionalProperties"] = item.schema
    if len(key.schema) > 1:
        schema["propertyNames"] = key.schema
    if key.convert is item.convert is _same:
        return Shape(schema)
    return Shape(schema, lambda value: {key.convert(a): item.convert(b) for a, b in value.items()})


def _without_none(options: list[Shape]) -> list[Shape]:
    return [option for option in options if option is not _PLAIN[type(None)]]


def _union(options: list[Shape]) -> Shape:
    schema = {"anyOf": [option.schema for option in options]}
    others = _without_none(options)
    if len(others) == 1:
        return Shape(schema, lambda value: None if value is None else others[0].convert(value))
    # A value stays as it is if its own type is an option, as 2 does for `float | int`.
    exact = {cls for cls in JSON_TYPES if any(it is _PLAIN.get(cls) for it in options)}

    def convert(value: Any) -> Any:
        if type(value) in exact:
            return value
        refusal = None
        fitting = [option for option in options if fits(option.schema, value)]
        if len(fitting) > 1:
            fitting.sort(key=lambda option: losses(option.schema, value))
        for option in fitting:
            try:
                return option.convert(value)
            except ValueError as cause:
                refusal = refusal or cause
        raise refusal or ValueError("it fits none of its types")

    return Shape(schema, convert)


def _name(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else repr(hint)
