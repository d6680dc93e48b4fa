"""Removes from a tool's result the keys that its return hint does not declare.

An app may rely on the hint to keep a key such as a password from clients. So this reads the hint
and not the output schema, which many hints do not have.
"""

from __future__ import annotations

import contextlib
import enum
from collections import abc
from typing import Any, Callable, Dict, Sequence, TypeVar

from ._annotations import Scope, form, origin, resolve, scope_of
from ._json import UnknownValue, plain
from ._results import is_content
from ._shapes import is_required_key

_SCALARS = (str, int, float, type(None))


def narrower(hint: Any, scope: Scope) -> Callable[[Any], object] | None:
    """Returns the function that narrows a result, unless the hint has no class with fields."""
    reader = _Reader()
    root = reader.read(hint, scope, {})
    reader.finish()
    return (lambda result: _narrowed(root, result)) if root.hides else None


class _Type:
    """What a hint allows. This base class stands for a hint that allows anything."""

    def __init__(self) -> None:
        # The types of the members or the items.
        self.parts: list[_Type] = []
        # The alternatives of a union, of which none is a union. Any other type is its only option.
        self.options: list[_Type] = [self]
        # Whether a class with fields is somewhere within.
        self.hides = False

    def takes(self, value: object) -> bool:
        """Whether the value may be of this type, judged without a look at what the value holds."""
        return True

    def member(self, key: Any) -> _Type | None:
        """The type of the member with this key or index, or None if there is no such member."""
        return _ANY


_ANY = _Type()

# The type that each type variable stands for.
_Bindings = Dict[Any, _Type]


class _Union(_Type):
    """Its parts are its alternatives."""


class _Leaf(_Type):
    """A type that has no members, such as `int`, a date or a `Literal`."""

    def __init__(self, test: Callable[[Any], bool]) -> None:
        super().__init__()
        self._test = test

    def takes(self, value: object) -> bool:
        return self._test(value)


class _Array(_Type):
    """A collection has one part for all items. A fixed tuple has one part for each."""

    is_fixed = False

    def takes(self, value: object) -> bool:
        return not isinstance(value, (*_SCALARS, dict))

    def member(self, key: Any) -> _Type | None:
        if not self.is_fixed:
            return self.parts[0]
        return self.parts[key] if key < len(self.parts) else _ANY


class _Mapping(_Type):
    def takes(self, value: object) -> bool:
        return not isinstance(value, (*_SCALARS, list, tuple))

    def member(self, key: Any) -> _Type | None:
        return self.parts[0]


class _Record(_Mapping):
    """A dataclass, a `TypedDict` or a model."""

    def __init__(self, cls: type) -> None:
        super().__init__()
        self.cls = cls
        self.fields: dict[str, _Type] = {}
        # For each required field, the keys under which it may be given.
        self.required: list[Sequence[str]] = []
        config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", None)
        self._others = _ANY if config and config.get("extra") == "allow" else None
        self._subclasses: dict[type, _Type] = {}

    def add(self, keys: Sequence[str], part: _Type, is_required: bool) -> None:
        self.parts.append(part)
        self.fields.update(dict.fromkeys(keys, part))
        self.required += [keys] if is_required else []

    def member(self, key: Any) -> _Type | None:
        return self.fields.get(key, self._others)

    def of_instance(self, cls: type) -> _Type:
        """The type of an instance of this dataclass. One of a subclass keeps its further fields."""
        if cls is not self.cls and cls not in self._subclasses:
            reader = _Reader()
            own = reader.record(_Record(cls), {}, {})
            reader.finish()
            own.fields.update(self.fields)
            self._subclasses[cls] = own
        return self._subclasses.get(cls, self)


class _Reader:
    """Reads hints into types. A hint that contains itself gives a type that contains itself."""

    def __init__(self) -> None:
        self._types: list[_Type] = []
        # Each entry holds the objects whose ids are in its key, so that no others get those ids.
        self._known: dict[object, tuple[object, _Type]] = {}

    def read(self, hint: Any, scope: Scope, bound: _Bindings) -> _Type:
        if isinstance(hint, TypeVar):
            return bound.get(hint, _ANY)
        is_class = isinstance(hint, type) and not hasattr(hint, "__args__")
        key = id(hint) if is_class else (id(hint), id(scope), *map(id, bound.values()))
        if key not in self._known:
            place = _Union()
            self._known[key] = ((hint, scope), place)
            self._types.append(place)
            try:
                hint = resolve(hint, scope)
            except Exception:  # noqa: BLE001
                # The hint may use a name that is imported only for type checkers.
                hint = Any
            place.parts = self._alternatives(hint, scope, bound)
        return self._known[key][1]

    def finish(self) -> None:
        """Sets what can be known only when every type has been read."""
        for it in self._types:
            if isinstance(it, _Union):
                it.options = _options(it, set())
        found: list[_Type] = [it for it in self._types if isinstance(it, _Record)]
        while found:
            for it in found:
                it.hides = True
            found = [it for it in self._types if not it.hides and any(p.hides for p in it.parts)]

    def record(self, record: _Record, scope: Scope, bound: _Bindings) -> _Record:
        self._types.append(record)
        cls: Any = record.cls
        for base in getattr(cls, "__orig_bases__", ()):
            bound = {**self._bind(base, scope, bound), **bound}

        def add(keys: Sequence[str], hint: Any, is_required: bool) -> None:
            record.add(keys, self.read(hint, scope_of(cls, keys[0], scope), bound), is_required)

        if hasattr(cls, "__pydantic_validator__") and _model_fields(cls):
            for name, it in _model_fields(cls).items():
                aliases = (it.alias, it.validation_alias, it.serialization_alias)
                keys = [name, *(alias for alias in aliases if isinstance(alias, str))]
                add(keys, it.annotation, it.is_required())
            for name, it in getattr(cls, "model_computed_fields", {}).items():
                add([name, it.alias or name], Any, False)
        elif hasattr(cls, "__dataclass_fields__"):
            import dataclasses

            for it in dataclasses.fields(cls):
                add([it.name], it.type, it.default is it.default_factory)
        elif hasattr(cls, "__total__"):
            for name, hint in cls.__annotations__.items():
                with contextlib.suppress(Exception):
                    hint = resolve(hint, scope_of(cls, name, scope))
                add([name], hint, is_required_key(cls, name, hint))
        return record

    def _alternatives(self, hint: Any, scope: Scope, bound: _Bindings) -> list[_Type]:
        base, special, parts = origin(hint), form(hint), getattr(hint, "__args__", None) or ()
        inner: Sequence[Any]
        if hasattr(hint, "__metadata__"):
            inner = [hint.__origin__]
        elif hasattr(hint, "__supertype__"):
            inner = [hint.__supertype__]
        elif isinstance(hint, TypeVar):
            inner = [hint]
        elif special in ("Union", "Required", "NotRequired", "ReadOnly", "Final"):
            inner = parts
        elif special == "Literal":
            values = [_value(it) for it in parts]
            return [_Leaf(lambda it: isinstance(_value(it), _SCALARS) and _value(it) in values)]
        elif type(base).__name__ == "TypeAliasType":
            return [self.read(base.__value__, scope, self._bind(hint, scope, bound))]
        elif hint is None:
            inner = [type(None)]
        elif isinstance(base, type) and base is not Any and base is not object:
            return self._class(hint, base, scope, bound)
        else:
            return [_ANY]
        return [self.read(it, scope, bound) for it in inner]

    def _class(self, hint: Any, cls: Any, scope: Scope, bound: _Bindings) -> list[_Type]:
        if getattr(cls, "__pydantic_root_model__", False):
            return [self.read(_model_fields(cls)["root"].annotation, scope, {})]
        if has_fields(cls) or issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return [self._with_fields(cls, scope, self._bind(hint, scope, bound))]
        if not issubclass(cls, (abc.Iterable, abc.Awaitable)) or issubclass(cls, (str, enum.Enum)):
            return [_Leaf(lambda it: _may_be(cls, it))]
        given = getattr(hint, "__args__", None) or ()
        parts = [self.read(it, scope, bound) for it in given if it is not ...]
        if issubclass(cls, abc.Awaitable):
            return parts[-1:] or [_ANY]
        made: _Type
        if issubclass(cls, abc.Mapping):
            made = _Mapping()
            made.parts = parts[1:] or [_ANY]
        else:
            made = array = _Array()
            array.is_fixed = cls is tuple and bool(parts) and len(parts) == len(given)
            made.parts = parts or [_ANY]
        self._types.append(made)
        # The result of a generator is either the list of its yields or what it returns.
        return [made, *parts[2:]] if cls is abc.Generator else [made]

    def _with_fields(self, cls: Any, scope: Scope, bound: _Bindings) -> _Type:
        key = (cls, *map(id, bound.values()))
        if key in self._known:
            return self._known[key][1]
        made = _Record(cls) if has_fields(cls) else _Array()
        self._known[key] = (cls, made)
        if isinstance(made, _Record):
            return self.record(made, scope, bound)
        self._types.append(made)
        hints, made.is_fixed = getattr(cls, "__annotations__", {}), True
        for name in cls._fields:
            made.parts.append(self.read(hints.get(name, Any), scope_of(cls, name, scope), bound))
        return made

    def _bind(self, hint: Any, scope: Scope, bound: _Bindings) -> _Bindings:
        """What the variables of a generic class stand for in a hint such as `Page[User]`."""
        variables = getattr(origin(hint), "__parameters__", ())
        given = getattr(hint, "__args__", None) or ()
        return {it: self.read(part, scope, bound) for it, part in zip(variables, given)}


def has_fields(cls: object) -> bool:
    """Whether this is a dataclass, a `TypedDict` or a model."""
    marks = ("__dataclass_fields__", "__total__", "__pydantic_validator__")
    return isinstance(cls, type) and any(hasattr(cls, it) for it in marks)


def _model_fields(cls: Any) -> Any:
    return getattr(cls, "__pydantic_fields__", None) or getattr(cls, "model_fields", {})


def _options(of: _Type, seen: set[_Type]) -> list[_Type]:
    if of in seen:
        return []
    seen.add(of)
    if not isinstance(of, _Union):
        return [of]
    return [option for part in of.parts for option in _options(part, seen)]


def _value(choice: object) -> object:
    return choice.value if isinstance(choice, enum.Enum) else choice


def _may_be(cls: type, value: object) -> bool:
    """Whether a value may stand for a class without members, as a string does for a date."""
    if cls in (int, float):
        return isinstance(value, (int, float)) or hasattr(value, "__float__")
    if cls in (str, bool, type(None)) and isinstance(value, _SCALARS):
        return isinstance(value, cls)
    return not isinstance(value, (dict, list, tuple))


def _either(types: list[_Type]) -> _Type:
    if len(types) == 1:
        return types[0]
    union = _Union()
    union.options = list(dict.fromkeys(option for it in types for option in it.options))
    union.hides = any(it.hides for it in types)
    return union


def _narrowed(expected: _Type, value: Any) -> object:
    if not expected.hides or isinstance(value, _SCALARS):
        return value
    options = expected.options
    if not isinstance(value, (dict, list, tuple)):
        own = next((it for it in options if _is_instance(value, it)), None)
        # Pydantic writes an instance of a model by the model's own hints.
        if is_content(value) or own and hasattr(value, "model_dump"):
            return value
        if isinstance(own, _Record):
            options = [own.of_instance(type(value))]
            if not any(it.hides for it in options[0].parts):
                return value
        try:
            value = plain(value)
        except UnknownValue:
            return value
        if not isinstance(value, (dict, list, tuple)):
            return _narrowed(expected, value)
    options = [it for it in options if it.takes(value)]
    # A value of the wrong kind is left to the check against the output schema.
    if not options:
        return value
    if isinstance(value, dict):
        return _narrowed_dict(options, value)
    return _narrowed_items(options, value)


def _is_instance(value: object, of: _Type) -> bool:
    return isinstance(of, _Record) and of.cls in type(value).__mro__


def _narrowed_items(options: list[_Type], items: Sequence[Any]) -> object:
    """For a union of several lists, each item is narrowed by the union of their item types."""
    fixed = [it for it in options if isinstance(it, _Array) and it.is_fixed]
    if not fixed:
        item = _either([it.member(0) or _ANY for it in options])
        return [_narrowed(item, it) for it in items]
    options = [it for it in options if it not in fixed or len(it.parts) == len(items)] or options
    return [
        _narrowed(_either([it.member(index) or _ANY for it in options]), value)
        for index, value in enumerate(items)
    ]


def _narrowed_dict(options: list[_Type], value: dict[Any, Any]) -> object:
    """For a union, the option that suits the dict best says which keys stay. Options that keep the
    same keys, and suit the dict as well, differ only further down, where the choice goes on."""
    if len(options) == 1:
        members = ((key, options[0].member(key)) for key in value)
        return {key: _narrowed(part, value[key]) for key, part in members if part}
    ranks = [_rank(it, value) for it in options]
    options = [it for it, rank in zip(options, ranks) if rank == min(ranks)]
    keys = _kept(options[0], value)
    options = [it for it in options if _kept(it, value) == keys]
    return {
        key: _narrowed(_either([it.member(key) or _ANY for it in options]), value[key])
        for key in keys
    }


def _kept(option: _Type, value: dict[Any, Any]) -> list[Any]:
    return [key for key in value if option.member(key)]


def _rank(option: _Type, value: dict[Any, Any]) -> tuple[int, int]:
    """Lower is better: first the fewest missing or wrong members, and then the most keys kept."""
    required = option.required if isinstance(option, _Record) else ()
    faults = sum(value.keys().isdisjoint(keys) for keys in required)
    kept = _kept(option, value)
    for key in kept:
        faults += not any(it.takes(value[key]) for it in (option.member(key) or _ANY).options)
    return faults, -len(kept)
