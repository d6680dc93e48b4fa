"""Reads type hints alike on every Python from 3.7 on, also those of `typing_extensions`."""

from __future__ import annotations

import ast
import builtins
import sys
import types
import typing
from typing import Any, Mapping

Scope = Mapping[str, Any]


class Subscripted:
    """A stand-in for `list[int]` or `int | None` that works even where this Python or `typing`
    would refuse such a hint."""

    def __init__(self, base: Any, parts: tuple[Any, ...]) -> None:
        self.__origin__ = base
        self.__args__ = parts

    def __call__(self) -> None:
        """Makes the hint callable. Before 3.11, `typing` accepts only callables as types."""

    def __repr__(self) -> str:
        return f"{self.__origin__!r}{list(self.__args__)!r}"


def resolve(hint: Any, scope: Scope) -> Any:
    """The hint that a postponed annotation or a forward reference stands for."""
    # Check the type's name, since asking a hint of `typing` for an attribute that it lacks is slow.
    if not isinstance(hint, str) and type(hint).__name__ != "ForwardRef":
        return hint
    scope = _with_module(scope, getattr(hint, "__forward_module__", None))
    # A quoted annotation that is postponed too is a string in a string.
    for _ in range(2):
        text = getattr(hint, "__forward_arg__", hint)
        if isinstance(text, str):
            hint = _evaluate(ast.parse(text.strip(), mode="eval").body, scope)
    return hint


def scope_of(cls: type, field: str, outer: Scope) -> Scope:
    """The names that a field's annotation may use. A base class in another module may own it."""
    owners = (it for it in cls.__mro__ if field in getattr(it, "__annotations__", ()))
    owner = [cls, *owners][-1]
    return {**_with_module(outer, owner.__module__), cls.__name__: cls}


def _with_module(scope: Scope, name: str | None) -> Scope:
    return {**scope, **vars(sys.modules[name])} if name and name in sys.modules else scope


def origin(hint: Any) -> Any:
    """The class or special form behind a hint, such as `list` for `List[int]` and for `list`."""
    if isinstance(hint, getattr(types, "UnionType", ())):
        return typing.Union
    return getattr(hint, "__origin__", None) or hint


def form(hint: Any) -> str | None:
    """The name of a special form, such as `Literal`."""
    base = origin(hint)
    return "Union" if base is typing.Union else getattr(base, "_name", None)


def arguments(hint: Any) -> tuple[Any, ...]:
    """What is in a hint's brackets. A bare `List` has nothing there."""
    given = getattr(hint, "__args__", None) or ()
    return () if all(isinstance(it, typing.TypeVar) for it in given) else tuple(given)


def has_model(hint: Any, scope: Scope) -> bool:
    """Whether the hint is a class of pydantic's, or has one in its brackets."""
    hint = resolve(hint, scope)
    if hasattr(origin(hint), "__pydantic_validator__"):
        return True
    return form(hint) != "Literal" and any(has_model(it, scope) for it in arguments(hint))


def _subscript(generic: Any, inside: Any) -> Any:
    parts = inside if isinstance(inside, tuple) else (inside,)
    if generic is typing.Optional:
        return Subscripted(typing.Union, (*parts, None))
    is_class = isinstance(generic, type) and generic.__name__ != "Annotated"
    return Subscripted(generic, parts) if is_class or generic is typing.Union else generic[inside]


def _evaluate(node: Any, scope: Scope) -> Any:
    """Evaluates an annotation, in which `int | None` and `list[int]` work on any Python."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return Subscripted(
            typing.Union, (_evaluate(node.left, scope), _evaluate(node.right, scope))
        )
    if isinstance(node, ast.Tuple):
        return tuple(_evaluate(item, scope) for item in node.elts)
    if isinstance(node, ast.Subscript):
        generic = _evaluate(node.value, scope)
        # Before 3.9, the subscript is wrapped in an `ast.Index`.
        inside: Any = node.slice
        inside = inside if sys.version_info >= (3, 9) else inside.value
        return _subscript(generic, _evaluate(inside, scope))
    code = compile(ast.Expression(node), "<annotation>", "eval")
    return eval(code, {"__builtins__": builtins}, scope)
