"""One of the app's functions, with the schema of its parameters."""

from __future__ import annotations

import functools
import inspect
from collections import ChainMap, abc
from typing import Any, Callable, ContextManager

from ._annotations import Scope, arguments, form, origin, resolve
from ._calls import Call
from ._context import Context, is_context
from ._docstrings import described_parameters
from ._errors import check_callable, describe, invalid
from ._iterators import as_result
from ._outputs import Output, output_of
from ._results import Encode
from ._schemas import JSON_TYPES, Unmappable, with_definitions_on_top
from ._shapes import Member, Shape, WrongMember, from_text, member_of, object_of

# The modules of the defaults by which FastMCP injects a value, as `Depends` does.
_INJECTORS = ("fastmcp", "docket", "uncalled_for")

# A generator function that has such a return hint may yield its result.
_LISTS = (list, abc.Iterator, abc.Iterable, abc.Sequence, abc.Generator)


class WrongArguments(Exception):
    """The arguments fit the schema, but not a rule that only Python can check."""


def _unwrap(function: Any) -> tuple[Any, dict[str, Any]]:
    """Returns the function inside a `functools.partial`, and the keywords that the partial binds.
    No client may change those keywords."""
    bound: dict[str, Any] = {}
    while isinstance(function, functools.partial):
        function, bound = function.func, {**function.keywords, **bound}
    return function, bound


def _globals_of(function: Any) -> Scope:
    code = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    return getattr(code, "__globals__", {})


class Handler:
    def __init__(
        self,
        function: Callable[..., Any],
        scope: Scope,
        schema: Any = None,
        *,
        takes_text: bool = False,
        structured_output: bool | None = False,
    ) -> None:
        """`scope` has the local names of the code that registered the function. A `schema` replaces
        the hints. With `takes_text`, each argument comes as a string."""
        check_callable(function, "what is registered")
        inner, bound = _unwrap(function)
        self.name: str | None = getattr(inner, "__name__", None)
        self.description = inspect.getdoc(inner)
        # Turns the function's result into a reply. None means the default for the kind of request.
        self.encode: Encode | None = None
        # Gives, for one call, the maker of the context manager in which the function runs, or None.
        self.around: Callable[[Call], Callable[[], ContextManager[Any]] | None] | None = None
        self._function = function
        self._bound = bound
        self._takes_text = takes_text
        self._scope: Scope = ChainMap(scope, _globals_of(inner))  # type: ignore[arg-type]
        if inspect.isasyncgenfunction(function):
            raise invalid(f"{self.name} is an async generator; take a Context for its progress")
        signature = self._signature()
        parameters = [it for it in signature.parameters.values() if it.name not in bound]
        hinted = (
            it
            for it in parameters
            if type(it.annotation) is not type or it.annotation not in JSON_TYPES
        )
        classes = {it.name: self._classes(it.annotation) for it in hinted}
        self._call_names = [name for name, its in classes.items() if Call in its]
        self._context_names = [name for name, its in classes.items() if any(map(is_context, its))]
        others = [it for it in parameters if it.name not in self._call_names + self._context_names]
        self._shape = self._read(others) if schema is None else Shape(schema)
        is_generator = inspect.isgeneratorfunction(inspect.unwrap(inner))
        returns = signature.return_annotation
        self._gives_list = any(map(self._is_list, self._options(returns)))
        self._only_steps = is_generator and not self._gives_list
        self.output: Output = output_of(self.name, returns, self._scope, structured_output)
        # The scope is no longer needed, and would keep all the caller's local values alive.
        self._scope = {}

    @property
    def schema(self) -> dict[str, Any]:
        return self._shape.schema

    def run(self, call: Call, given: dict[str, Any], context: Context) -> object:
        try:
            keywords = {**self._shape.convert(given), **self._bound}
        except WrongMember as cause:
            raise WrongArguments(f"{call.name} did not run: the argument {cause}") from None
        for name in self._call_names:
            keywords[name] = call
        for name in self._context_names:
            keywords[name] = context
        if self.encode:
            call._encode = self.encode
        manager = self.around and self.around(call)
        if manager is None:
            return self._call(keywords)
        from ._writes import run_within

        is_async = inspect.iscoroutinefunction(_unwrap(self._function)[0])
        return run_within(manager, lambda: self._call(keywords), is_async)

    def _call(self, keywords: dict[str, Any]) -> object:
        """Calls the function. A generator function's result is run in steps, unless its hint
        promises a list. Any other iterator may be a list, so it goes through `as_result`."""
        result = self._function(**keywords)
        is_returned = isinstance(result, abc.Iterator) and not self._only_steps
        return as_result(result, self._gives_list) if is_returned else result

    def _signature(self) -> inspect.Signature:
        try:
            return inspect.signature(self._function)
        except NameError:
            # From 3.14 on, `signature` evaluates annotations, and a name in one may be undefined.
            import annotationlib  # type: ignore[import-not-found,unused-ignore]

            lenient: Any = {"annotation_format": annotationlib.Format.FORWARDREF}
            return inspect.signature(self._function, **lenient)
        except ValueError as cause:
            raise invalid(f"{self.name} does not show its parameters; wrap it in a def") from cause

    def _classes(self, hint: Any) -> list[Any]:
        """The class that a hint names, or those of a union."""
        return [origin(it) for it in self._options(hint)]

    def _is_list(self, hint: Any) -> bool:
        """Whether a return hint promises a list. `Iterator[None]` does not, since it only takes
        steps, and nor does `Generator[int, None, str]`, which returns its result."""
        parts = arguments(hint)
        nothing = (None, type(None))
        yields_nothing = bool(parts) and parts[0] in nothing
        has_result = len(parts) == 3 and parts[2] not in nothing
        return origin(hint) in _LISTS and not yields_nothing and not has_result

    def _options(self, hint: Any) -> list[Any]:
        try:
            hint = resolve(hint, self._scope)
            options = arguments(hint) if form(hint) == "Union" else (hint,)
            return [resolve(it, self._scope) for it in options]
        except Exception:  # noqa: BLE001
            return []

    def _read(self, parameters: list[inspect.Parameter]) -> Shape:
        named = [it for it in parameters if it.kind is not it.VAR_KEYWORD]
        rest = self._member(parameters[-1]).shape if len(named) < len(parameters) else None
        described = described_parameters(self.description)
        shape = object_of([self._member(it, described.get(it.name)) for it in named], rest=rest)
        try:
            return Shape(with_definitions_on_top(shape.schema), shape.convert)
        except Unmappable as cause:
            raise invalid(f"there is no schema for {self.name}: {cause}; rename one") from None

    def _member(self, parameter: inspect.Parameter, description: str | None = None) -> Member:
        try:
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise Unmappable("arguments come by name")
            if type(parameter.default).__module__.split(".")[0] in _INJECTORS:
                raise Unmappable("its default is a dependency, which only FastMCP can inject")
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            member = member_of(parameter.name, hint, parameter.default, self._scope)
        except Exception as cause:
            why = cause if isinstance(cause, Unmappable) else describe(cause)
            raise invalid(
                f"there is no schema for the parameter {parameter.name!r} of {self.name}: {why}; "
                "change it, or give input_schema"
            ) from cause
        shape = from_text(member.shape) if self._takes_text else member.shape
        if description and "description" not in shape.schema:
            shape = Shape({**shape.schema, "description": description}, shape.convert)
        return member if shape is member.shape else member._replace(shape=shape)
