"""Writes the app's values as JSON."""

from __future__ import annotations

import enum
import itertools
import json
import os
import sys
from collections import abc
from typing import Any, Callable

# How many items are taken from an iterator, which may have no end.
_MAX_ITEMS = 5_000_000

_KEYS = (str, int, float, type(None))

# The classes that are written as their `str`. Each is named under its module, since importing those
# modules is slow.
_TEXTS = {"decimal": "Decimal", "uuid": "UUID", "fractions": "Fraction"}


class UnknownValue(TypeError):
    """A value has no obvious form in JSON."""


def is_a(value: object, module: str, name: str) -> bool:
    """Like `isinstance`, but without importing the module. If the app has a value of the class, it
    has imported the module already."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def listed(items: abc.Iterable[Any]) -> list[Any]:
    taken = list(itertools.islice(items, _MAX_ITEMS + 1))
    if len(taken) > _MAX_ITEMS:
        raise ValueError(f"an iterator gave more than {_MAX_ITEMS} items")
    return taken


def plain(value: Any) -> object:
    """Converts a value that JSON has no type for into one that it has."""
    kind = type(value)
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(kind, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, **_dump_options(kind))
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError("bytes are not JSON; return an Image, an Audio or a File")
    if any(is_a(value, "datetime", name) for name in ("date", "time", "timedelta")):
        from ._formats import time_text

        return time_text(value)
    if any(is_a(value, module, name) for module, name in _TEXTS.items()):
        return str(value)
    # These are NumPy's arrays and numbers, and the tables of pandas and Blender.
    for method in ("to_dict", "tolist"):
        if hasattr(kind, method):
            return getattr(value, method)()
    if isinstance(value, abc.Mapping):
        return dict(value)
    # The vectors and matrices of Blender and FreeCAD have only a length and an index.
    is_sequence = hasattr(kind, "__len__") and hasattr(kind, "__getitem__")
    # One of Blender's collections has a key for each item only if its items have unique names.
    if is_sequence and hasattr(kind, "keys") and 0 < len(set(value.keys())) == len(value):
        return dict(value)
    if is_sequence or isinstance(value, (abc.Iterator, abc.Set, abc.MappingView)):
        return listed(value)
    raise UnknownValue(f"a {kind.__name__} is not JSON; turn it into a list, a dict or text")


def _dump_options(model: Any) -> dict[str, Any]:
    """The options for a model's `model_dump`. From 2.11 on, pydantic can be told what to do with a
    field whose value it does not know."""
    code = getattr(model.model_dump, "__code__", None)
    return {"fallback": plain} if code and "fallback" in code.co_varnames else {}


def to_json(value: object, default: Callable[[Any], object] = plain) -> str:
    # A second attempt has to see the same items of an iterator. The iterator itself is kept too, so
    # that no other object gets its id.
    iterators: dict[int, tuple[object, object]] = {}

    def replace(part: object) -> object:
        if not isinstance(part, abc.Iterator):
            return default(part)
        if id(part) not in iterators:
            iterators[id(part)] = (part, default(part))
        return iterators[id(part)][1]

    try:
        return _dump(value, replace)
    except TypeError as cause:
        if not str(cause).startswith("keys must be"):
            raise
    return _dump(_with_plain_keys(value, replace), replace)


def _dump(value: object, default: Callable[[Any], object]) -> str:
    return json.JSONEncoder(
        default=default, allow_nan=False, ensure_ascii=False, separators=(",", ":")
    ).encode(value)


def _with_plain_keys(value: Any, replace: Callable[[Any], object]) -> object:
    """Copies a value with every key made plain. The `json` module has no hook for a key such as a
    date or a member of an enum."""
    if isinstance(value, _KEYS):
        return value
    if isinstance(value, (list, tuple)):
        return [_with_plain_keys(item, replace) for item in value]
    if not isinstance(value, dict):
        return _with_plain_keys(replace(value), replace)
    members = {}
    for key, member in value.items():
        name = _with_plain_keys(key, replace)
        name = ",".join(map(str, name)) if isinstance(name, list) else name
        members[name] = _with_plain_keys(member, replace)
    if len(members) < len(value):
        raise TypeError("two keys of a dict are the same in JSON")
    return members
