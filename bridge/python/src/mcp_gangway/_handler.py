"""One of the app's functions, with the schema of its parameters."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from ._annotations import Scope, arguments, form, origin, resolve
from ._calls import Call
from ._context import Context, is_context
from ._errors import check_callable, describe, invalid
from ._shapes import Member, Shape, Unmappable, object_of, shape_of


def _unwrap(function: Any) -> tuple[Any, dict[str, Any]]:
    """What is inside a partial, and the keywords that it binds, which no client may change."""
    bound: dict[str, Any] = {}
    while isinstance(function, functools.partial):
        function, bound = function.func, {**function.keywords, **bound}
    return function, bound


def _globals_of(function: Any) -> Scope:
    code = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    return getattr(code, "__globals__", {})


class Handler:
    def __init__(self, function: Callable[..., Any], scope: Scope, schema: Any = None) -> None:
        """`scope` has the local names where it was registered. A `schema` replaces the hints."""
        check_callable(function, "what is registered")
        inner, bound = _unwrap(function)
        self.name: str | None = getattr(inner, "__name__", None)
        self.description = inspect.getdoc(inner)
        self._function = function
        self._bound = bound
        self._scope = {**_globals_of(inner), **scope}
        if inspect.isasyncgenfunction(function):
            raise invalid(f"{self.name} is an async generator; take a Call for its progress")
        parameters = [it for it in self._parameters() if it.name not in bound]
        self._call_names = [it.name for it in parameters if self._is_call(it)]
        self._context_names = [it.name for it in parameters if self._is_context(it)]
        others = [it for it in parameters if it.name not in self._call_names + self._context_names]
        self._shape = self._read(others) if schema is None else Shape(schema)
        # It would keep a whole frame alive.
        self._scope = {}

    @property
    def schema(self) -> dict[str, Any]:
        return self._shape.schema

    def run(self, call: Call, given: dict[str, Any], context: Context) -> object:
        keywords = {**self._shape.convert(given), **self._bound}
        for name in self._call_names:
            keywords[name] = call
        for name in self._context_names:
            keywords[name] = context
        return self._function(**keywords)

    def _parameters(self) -> list[inspect.Parameter]:
        try:
            return list(inspect.signature(self._function).parameters.values())
        except NameError:
            # From 3.14 on, annotations are evaluated only now.
            import annotationlib  # type: ignore[import-not-found,unused-ignore]

            lenient: Any = {"annotation_format": annotationlib.Format.FORWARDREF}
            return list(inspect.signature(self._function, **lenient).parameters.values())
        except ValueError as cause:
            raise invalid(f"{self.name} does not show its parameters; wrap it in a def") from cause

    def _is_call(self, parameter: inspect.Parameter) -> bool:
        try:
            hint = resolve(parameter.annotation, self._scope)
            return Call in (origin(hint), *(arguments(hint) if form(hint) == "Union" else ()))
        except Exception:  # noqa: BLE001
            return False

    def _is_context(self, parameter: inspect.Parameter) -> bool:
        try:
            hint = resolve(parameter.annotation, self._scope)
            options = arguments(hint) if form(hint) == "Union" else (hint,)
            return any(is_context(origin(resolve(it, self._scope))) for it in options)
        except Exception:  # noqa: BLE001
            return False

    def _read(self, parameters: list[inspect.Parameter]) -> Shape:
        named = [it for it in parameters if it.kind is not it.VAR_KEYWORD]
        rest = self._member(parameters[-1]).shape if len(named) < len(parameters) else None
        return object_of([self._member(it) for it in named], rest=rest)

    def _member(self, parameter: inspect.Parameter) -> Member:
        try:
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise Unmappable("arguments come by name")
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            shape = shape_of(hint, self._scope)
        except Exception as cause:
            why = cause if isinstance(cause, Unmappable) else describe(cause)
            raise invalid(
                f"there is no schema for the parameter {parameter.name!r} of {self.name}: {why}; "
                "change it, or give input_schema"
            ) from cause
        is_required = parameter.default is parameter.empty
        return Member(
            parameter.name, shape, is_required, None if is_required else parameter.default
        )
