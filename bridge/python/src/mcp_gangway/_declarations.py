"""The app's tools, resources and prompts."""

from __future__ import annotations

import math
import sys
from typing import (
    TYPE_CHECKING,
    Any,
    Callable,
    ContextManager,
    Iterable,
    Mapping,
    TypeVar,
    overload,
)

from ._abi import COMPLETIONS, PROMPTS, RESOURCES, TEMPLATES, TOOLS
from ._annotations import Scope
from ._calls import Call
from ._errors import check_callable, invalid
from ._handler import Handler
from ._moved import check_item_options, spelt_for_mcp
from ._native import Native, c_string, encode_value
from ._results import for_prompt, for_tool
from ._templates import completer, is_template, with_security

if TYPE_CHECKING:
    from typing_extensions import TypedDict, Unpack

    class _Options(TypedDict, total=False):
        name: str | None
        title: str | None
        description: str | None
        icons: Iterable[Any] | None
        meta: Mapping[str, Any] | None
        tags: Iterable[str] | None
        version: str | int | None

    class _ToolOptions(_Options, total=False):
        read_only: bool | None
        destructive: bool | None
        idempotent: bool | None
        open_world: bool | None
        annotations: Any
        input_schema: Mapping[str, Any] | None
        output_schema: Mapping[str, Any] | None
        structured_output: bool | None
        run_in_thread: bool


F = TypeVar("F", bound=Callable[..., Any])

# The default of `output_schema`. None cannot be the default, since it means "no schema".
_FROM_THE_HINT: Any = object()


class Declarations:
    """The methods of `Bridge` that declare tools, resources and prompts. Connected clients are told
    of each change."""

    def __init__(self, native: Native) -> None:
        self.__native = native
        self.__handlers: dict[tuple[int, str], tuple[Handler, float]] = {}
        # How many declarations there have been. Each handler is kept with its number.
        self._declared = 0
        self.__around_writes: Callable[[Call], ContextManager[Any]] | None = None

    @overload
    def tool(self, function: F, **options: Unpack[_ToolOptions]) -> F: ...

    @overload
    def tool(
        self, function: str | None = ..., **options: Unpack[_ToolOptions]
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: Any = None,
        title: str | None = None,
        description: str | None = None,
        *,
        name: str | None = None,
        read_only: bool | None = None,
        destructive: bool | None = None,
        idempotent: bool | None = None,
        open_world: bool | None = None,
        annotations: Any = None,
        input_schema: Mapping[str, Any] | None = None,
        output_schema: Mapping[str, Any] | None = _FROM_THE_HINT,
        structured_output: bool | None = None,
        icons: Iterable[Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> Any:
        """Makes a function a tool, in place of one of the same name. The name, the description and
        the schemas come from the function by default. Keywords that you bind with
        `functools.partial` are hidden from clients.

        Args:
            function: The function, or else the tool's name.
            read_only: Says that it changes nothing, so that it needs no approval.
            annotations: The four hints and a title as MCP has them, in a dict or in the SDK's
                `ToolAnnotations`.
            input_schema: Replaces the hints of the parameters. The tool then gets plain JSON.
            output_schema: What each result has to fit. The default comes from a return hint that is
                a dataclass, a `TypedDict` or a pydantic model.
            structured_output: True makes an output schema from any return hint. With False, JSON is
                sent only as text.

        Before Python 3.14, write `Annotated[Optional[int], {...}]` and not the other way round,
        unless the hint is postponed."""
        check_item_options("tool", others)
        function, name = _function_and_name(function, name)
        scope = _callers_names()
        given = spelt_for_mcp(annotations or {})
        if not isinstance(given, dict):
            raise invalid("annotations must be a dict, or the SDK's ToolAnnotations")
        hints = _given(
            readOnlyHint=read_only,
            destructiveHint=destructive,
            idempotentHint=idempotent,
            openWorldHint=open_world,
        )
        hints = {"readOnlyHint": False, **given, **hints}
        reads_hint = output_schema is _FROM_THE_HINT

        def register(function: F) -> F:
            structured = structured_output if reads_hint else False
            handler = Handler(function, scope, input_schema, structured_output=structured)
            output, handler.encode = handler.output
            if not reads_hint:
                output, handler.encode = output_schema, for_tool  # type: ignore[assignment]
            if not hints["readOnlyHint"]:
                handler.around = self.__manager_of
            item = _item(handler, name, title, description, icons, meta)
            item.update(_given(inputSchema=handler.schema, outputSchema=output))
            self.__declare(TOOLS, item["name"], {**item, "annotations": hints}, handler)
            return function

        return register if function is None else register(function)

    add_tool = tool

    def around_writes(self, manager: Any) -> None:
        """Runs each tool that is not read-only within a context manager, for example to make each
        call one undo step.

        `manager` is a context manager that can be used again and again, or a function that makes
        one. If that function needs an argument, it gets the `Call`. Pass None to remove the
        manager.

        The manager is left before the client gets the result. It sees the tool's exception, but
        cannot swallow it. It sees no exception if the tool returns an error result or calls
        `call.fail`.
        """
        from ._writes import around

        self.__around_writes = None if manager is None else around(manager)

    def resource(
        self,
        uri: str,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        mime_type: str | None = None,
        annotations: Any = None,
        icons: Iterable[Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        security: Any = None,
        **others: Any,
    ) -> Callable[[F], F]:
        """Makes a function the content of a resource. It returns text, bytes, an Image or JSON.
        A URI such as `scene://objects/{name}` is a template, whose variables are the parameters."""
        check_item_options("resource", others)
        if not isinstance(uri, str):
            raise invalid('a resource needs its URI, as in @bridge.resource("studio://scene")')
        meta = with_security(meta, security, uri)
        scope = _callers_names()

        def register(function: F) -> F:
            handler = Handler(function, scope)
            item = _item(handler, name, title, description, icons, meta)
            item.update(_given(mimeType=mime_type, annotations=spelt_for_mcp(annotations)))
            if is_template(uri):
                item.update(uriTemplate=uri, inputSchema=handler.schema)
                self.__declare(TEMPLATES, uri, item, handler)
                return function
            for parameter in handler.schema.get("required", ()):
                raise invalid(f"a resource has no arguments; remove the parameter {parameter!r}")
            self.__declare(RESOURCES, uri, {**item, "uri": uri}, handler)
            return function

        return register

    @overload
    def prompt(self, function: F, **options: Unpack[_Options]) -> F: ...

    @overload
    def prompt(
        self, function: str | None = ..., **options: Unpack[_Options]
    ) -> Callable[[F], F]: ...

    def prompt(
        self,
        function: Any = None,
        title: str | None = None,
        description: str | None = None,
        *,
        name: str | None = None,
        icons: Iterable[Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> Any:
        """Makes a function a prompt. It returns text, an `Image`, a message such as
        `{"role": "assistant", "content": "Hello"}`, or a list of those. A client sends each
        argument as a string, which is read as JSON if the parameter is no `str`."""
        check_item_options("prompt", others)
        function, name = _function_and_name(function, name)
        scope = _callers_names()

        def register(function: F) -> F:
            handler = Handler(function, scope, takes_text=True)
            handler.encode = for_prompt
            item = _item(handler, name, title, description, icons, meta)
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
        """Returns an item's handler, or None if there is none or another thread has replaced it
        since the count of declarations was `declared`."""
        handler, number = self.__handlers.get((kind, name), (None, 0))
        return handler if number <= declared else None

    def __manager_of(self, call: Call) -> Callable[[], ContextManager[Any]] | None:
        make = self.__around_writes
        return None if make is None else lambda: make(call)

    def __declare(self, kind: int, key: str, item: dict[str, Any], handler: Handler) -> None:
        encoded = encode_value(item, f"the declaration of {key}")
        earlier = self.__handlers.get((kind, key))
        # Until the library has the new definition, neither the old function nor the new may run.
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
    frame = sys._getframe(2)
    return frame.f_globals if frame.f_locals is frame.f_globals else dict(frame.f_locals)


def _given(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


def _function_and_name(first: Any, name: str | None) -> tuple[Any, str | None]:
    """Returns the function and the name from a decorator's arguments. The first argument is the
    function or, as in the SDK, its name."""
    if isinstance(first, str) and name is not None:
        raise invalid("give the name only once")
    return (None, first) if isinstance(first, str) else (first, name)


def _item(
    handler: Handler,
    name: str | None,
    title: str | None,
    description: str | None,
    icons: Iterable[Any] | None,
    meta: Mapping[str, Any] | None,
) -> dict[str, Any]:
    if not (name or handler.name):
        raise invalid("this function has no name of its own; give name")
    return _given(
        name=name or handler.name,
        title=title,
        description=description or handler.description,
        icons=None if icons is None else [spelt_for_mcp(icon) for icon in icons],
        _meta=meta,
    )


def _prompt_arguments(schema: dict[str, Any]) -> list[dict[str, Any]]:
    required = schema.get("required", ())
    return [
        _given(name=name, description=member.get("description"), required=name in required)
        for name, member in schema["properties"].items()
    ]
