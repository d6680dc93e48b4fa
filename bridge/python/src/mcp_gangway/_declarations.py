"""The app's tools, resources and prompts."""

from __future__ import annotations

import math
import sys
from typing import Any, Callable, Mapping, TypeVar, overload

from ._abi import COMPLETIONS, PROMPTS, RESOURCES, TEMPLATES, TOOLS
from ._annotations import Scope
from ._errors import check_callable, invalid
from ._handler import Handler
from ._native import Native, c_string, encode_value
from ._templates import completer, is_template, template_members

F = TypeVar("F", bound=Callable[..., Any])


class Declarations:
    """The part of a `Bridge` that declares. Each change reaches connected clients."""

    def __init__(self, native: Native) -> None:
        self.__native = native
        self.__handlers: dict[tuple[int, str], tuple[Handler, float]] = {}
        # How many declarations there have been. Each handler is kept with its number.
        self._declared = 0

    @overload
    def tool(
        self,
        function: F,
        *,
        name: str | None = ...,
        title: str | None = ...,
        description: str | None = ...,
        read_only: bool = ...,
        destructive: bool | None = ...,
        idempotent: bool | None = ...,
        open_world: bool | None = ...,
        input_schema: Mapping[str, Any] | None = ...,
        output_schema: Mapping[str, Any] | None = ...,
    ) -> F: ...

    @overload
    def tool(
        self,
        *,
        name: str | None = ...,
        title: str | None = ...,
        description: str | None = ...,
        read_only: bool = ...,
        destructive: bool | None = ...,
        idempotent: bool | None = ...,
        open_world: bool | None = ...,
        input_schema: Mapping[str, Any] | None = ...,
        output_schema: Mapping[str, Any] | None = ...,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: Any = None,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        destructive: bool | None = None,
        idempotent: bool | None = None,
        open_world: bool | None = None,
        input_schema: Mapping[str, Any] | None = None,
        output_schema: Mapping[str, Any] | None = None,
    ) -> Any:
        """Makes a function a tool, in place of one of the same name. A `read_only` one needs no
        approval. The name, the description and the schema come from the function by default.

        With `input_schema`, the hints are not read and the tool gets plain JSON. The keys of an
        object arrive sorted. A `functools.partial` keeps the keywords that it binds from clients.
        Before Python 3.14, write `Annotated[Optional[int], {...}]` and not the other way round,
        unless the hint is postponed."""
        scope = _callers_names()
        hints = _given(
            readOnlyHint=read_only,
            destructiveHint=destructive,
            idempotentHint=idempotent,
            openWorldHint=open_world,
        )

        def register(function: F) -> F:
            handler = Handler(function, scope, input_schema)
            item = _item(handler, name, title, description)
            item.update(_given(inputSchema=handler.schema, outputSchema=output_schema))
            self.__declare(TOOLS, item["name"], {**item, "annotations": hints}, handler)
            return function

        return register if function is None else register(function)

    def resource(
        self,
        uri: str,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        mime_type: str | None = None,
    ) -> Callable[[F], F]:
        """Makes a function the content of a resource. It returns text, bytes, an Image or JSON.
        A URI such as `scene://objects/{name}` is a template, whose variables are the parameters."""
        if not isinstance(uri, str):
            raise invalid('a resource needs its URI, as in @bridge.resource("studio://scene")')
        scope = _callers_names()

        def register(function: F) -> F:
            handler = Handler(function, scope)
            item = {**_item(handler, name, title, description), **_given(mimeType=mime_type)}
            if is_template(uri):
                item.update(template_members(uri, handler.schema))
                self.__declare(TEMPLATES, uri, item, handler)
                return function
            for parameter in handler.schema.get("required", ()):
                raise invalid(f"a resource has no arguments; remove the parameter {parameter!r}")
            self.__declare(RESOURCES, uri, {**item, "uri": uri}, handler)
            return function

        return register

    @overload
    def prompt(self, function: F) -> F: ...

    @overload
    def prompt(
        self, *, name: str | None = ..., title: str | None = ..., description: str | None = ...
    ) -> Callable[[F], F]: ...

    def prompt(
        self,
        function: Any = None,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
    ) -> Any:
        """Makes a function of strings a prompt. It returns text, or a list of MCP's messages."""
        scope = _callers_names()

        def register(function: F) -> F:
            handler = Handler(function, scope)
            item = _item(handler, name, title, description)
            item["arguments"] = _prompt_arguments(handler.schema)
            self.__declare(PROMPTS, item["name"], item, handler)
            return function

        return register if function is None else register(function)

    def completion(self) -> Callable[[F], F]:
        """Makes a function suggest values for the arguments of all prompts and templates. As in
        the SDK, it takes `ref`, `argument` and `context`. It returns strings, the SDK's
        `Completion` or None."""

        def register(function: F) -> F:
            check_callable(function, "what is registered")
            handler = Handler(completer(function), {}, {"type": "object"})
            self.__declare(COMPLETIONS, "*", {"name": "*"}, handler)
            return function

        return register

    def remove_tool(self, name: str) -> None:
        self.__remove(TOOLS, name)

    def remove_resource(self, uri: str) -> None:
        self.__remove(TEMPLATES if isinstance(uri, str) and is_template(uri) else RESOURCES, uri)

    def remove_prompt(self, name: str) -> None:
        self.__remove(PROMPTS, name)

    def _handler(self, kind: int, name: str, declared: int) -> Handler | None:
        """The handler, unless another thread has replaced it since `_declared` was `declared`."""
        handler, number = self.__handlers.get((kind, name), (None, 0))
        return handler if number <= declared else None

    def __declare(self, kind: int, key: str, item: dict[str, Any], handler: Handler) -> None:
        encoded = encode_value(item, f"the declaration of {key}")
        earlier = self.__handlers.get((kind, key))
        # Neither function may run while it is unclear which definition the library has.
        self.__handlers[kind, key] = (handler, math.inf)
        try:
            self.__native.call("declare", kind, encoded)
        except BaseException:
            if earlier:
                self.__handlers[kind, key] = earlier
            raise
        self._declared += 1
        self.__handlers[kind, key] = (handler, self._declared)

    def __remove(self, kind: int, key: str) -> None:
        if not isinstance(key, str):
            raise invalid("give the name of what is to be removed, as a string")
        self.__native.call("remove", kind, c_string(key))
        self.__handlers.pop((kind, key), None)


def _callers_names() -> Scope:
    """The local names of the app's code that registers, which postponed annotations may use."""
    return dict(sys._getframe(2).f_locals)


def _given(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


def _item(
    handler: Handler, name: str | None, title: str | None, description: str | None
) -> dict[str, Any]:
    if not (name or handler.name):
        raise invalid("this function has no name of its own; give name")
    return _given(
        name=name or handler.name, title=title, description=description or handler.description
    )


def _prompt_arguments(schema: dict[str, Any]) -> list[dict[str, Any]]:
    arguments = []
    for name, member in schema["properties"].items():
        options = member.get("anyOf", [member])
        if any("enum" in it or it.get("type") not in ("string", "null", None) for it in options):
            raise invalid(f"the arguments of a prompt are strings; make {name!r} a str")
        is_required = name in schema.get("required", ())
        arguments.append(
            _given(name=name, description=member.get("description"), required=is_required)
        )
    return arguments
