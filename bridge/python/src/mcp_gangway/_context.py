"""What a function can do while it runs, under the names that the SDK and FastMCP give to that."""

from __future__ import annotations

import inspect
from contextvars import ContextVar
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Callable

from ._calls import Call
from ._errors import invalid
from ._json import plain, to_json
from ._native import c_string, encode
from ._records import Record, record
from ._session import Done, Session

if TYPE_CHECKING:
    from ._bridge import Bridge
    from ._resources import Contents

_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

# The seconds to wait before a function is called again, if it has asked for that without any
# question.
_PAUSE = 0.05


# The context of the function that runs. A task keeps the value that it was started with.
CURRENT: ContextVar[Context | None] = ContextVar("mcp_gangway.Context", default=None)


def get_context() -> Context:
    """Returns the `Context` of the tool, resource or prompt that is running, like FastMCP's
    function of this name."""
    context = CURRENT.get()
    if context is None:
        raise invalid("there is a context only inside a tool, a resource or a prompt")
    return context


def is_context(hint: Any) -> bool:
    """Whether the hint is this package's `Context`, the SDK's or FastMCP's."""
    return hint is Context or any(
        base.__name__ == "Context" and base.__module__.partition(".")[0] in ("mcp", "fastmcp")
        for base in getattr(hint, "__mro__", ())
    )


def asks_for_input(result: object) -> bool:
    """Whether a function's result is the SDK's `InputRequiredResult`."""
    return type(result).__name__ == "InputRequiredResult"


class Context:
    """Lets a running function report progress, log, and ask the client or the user.

    To get it, give the function a parameter whose type hint is `Context`.

    A question, such as `elicit`, raises `GangwayError` with the code `GANGWAY_NO_ANSWER` if the
    client does not support it or answers with an error. Progress and logs are sent at once, so a
    plain `def` may call those methods without `await`.
    """

    def __init__(self, bridge: Bridge, call: Call, data: dict[str, Any]) -> None:
        self._bridge = bridge
        self._data = data
        self.call = call
        # What the function gets when it is called again after an `InputRequiredResult`.
        self.input_responses: dict[str, Any] | None = None
        self.request_state: str | None = None

    def __class_getitem__(cls, _: object) -> type[Context]:
        """Accepts the SDK's `Context[Session, State]`, and ignores what is in the brackets."""
        return cls

    @property
    def request_id(self) -> str:
        """The id under which the request has reached the app."""
        return str(self._data["requestId"])

    @property
    def client_id(self) -> str | None:
        """The client's name."""
        return self.call.client.name if self.call.client else None

    @property
    def session_id(self) -> str:
        return str(self.call.connection.id)

    @property
    def protocol_version(self) -> str:
        return str(self._data["protocolVersion"])

    @property
    def client_capabilities(self) -> Any:
        return record("ClientCapabilities", self._data["capabilities"])

    @property
    def session(self) -> Session:
        return Session(self)

    @property
    def mcp_server(self) -> Bridge:
        return self._bridge

    fastmcp = mcp_server

    @property
    def lifespan_context(self) -> Any:
        """What the bridge's `lifespan` has yielded."""
        return self._bridge._lifespan.value if self._bridge._lifespan else {}

    @property
    def request_context(self) -> Any:
        """An object with `lifespan_context`, `session` and `request_id`, as in the SDK."""
        return SimpleNamespace(
            lifespan_context=self.lifespan_context,
            session=self.session,
            request_id=self._data["requestId"],
            meta=None,
            request=None,
        )

    def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> Done:
        self.call.progress(progress, total, message)
        return Done()

    def log(
        self,
        level: Any = None,
        data: Any = None,
        logger_name: str | None = None,
        extra: Any = None,
        *,
        message: Any = None,
    ) -> Done:
        """Sends a message to the client's log. It takes the SDK's `log("info", "Saved")` and
        FastMCP's `log("Saved", "info")`."""
        if level not in _LEVELS and message is None and (data is None or data in _LEVELS):
            level, data = data, level
        data = data if message is None else message
        text = encode(to_json({"msg": data, "extra": extra} if extra else data, _plain_or_text))
        names = c_string(level or "info"), c_string(logger_name)
        self._bridge._native.call_if_open("log", self.call._request, *names, text)
        return Done()

    def debug(self, data: Any = None, *others: Any, **options: Any) -> Done:
        return self.log("debug", data, *others, **options)

    def info(self, data: Any = None, *others: Any, **options: Any) -> Done:
        return self.log("info", data, *others, **options)

    def warning(self, data: Any = None, *others: Any, **options: Any) -> Done:
        return self.log("warning", data, *others, **options)

    def error(self, data: Any = None, *others: Any, **options: Any) -> Done:
        return self.log("error", data, *others, **options)

    async def elicit(
        self,
        message: str,
        schema: Any = None,
        *,
        response_type: Any = None,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Any:
        """Asks the user to fill in a form. The result has `action`, and also `data` if the action
        is `"accept"`.

        `schema`, or FastMCP's `response_type`, describes the form. It can be a dataclass, a
        `TypedDict` or a pydantic model whose fields have plain types. It can also be one plain type
        such as `str`, a list of choices, a JSON schema, or None for a form without fields.
        """
        from ._forms import Form

        wanted = response_type if schema is None else schema
        form = Form(wanted, response_title, response_description)
        params = {"message": message, "requestedSchema": form.schema}
        return form.read(await self._ask("elicitation/create", params))

    async def elicit_url(self, message: str, url: str, elicitation_id: str) -> Any:
        """Asks the user to open a URL. The result has `action`."""
        from ._forms import elicited

        return elicited((await self.session.elicit_url(message, url, elicitation_id)).action)

    async def sample(self, messages: Any, *, max_tokens: int | None = None, **options: Any) -> Any:
        """Asks the client's model, and returns content that has `text`. `messages` is a string, or
        a list of strings and MCP's messages. The options are MCP's, such as `system_prompt`."""
        listed = [
            {"role": "user", "content": {"type": "text", "text": it}} if isinstance(it, str) else it
            for it in ([messages] if isinstance(messages, str) else messages)
        ]
        models = options.get("model_preferences")
        if isinstance(models, (str, list)):
            names = [models] if isinstance(models, str) else models
            options["model_preferences"] = {"hints": [{"name": name} for name in names]}
        result = await self.session.create_message(listed, max_tokens=max_tokens or 512, **options)
        return result.content

    async def list_roots(self) -> list[Any]:
        """The client's folders, each with `uri` and `name`."""
        return list((await self.session.list_roots()).roots)

    async def read_resource(self, uri: object) -> Contents:
        """Reads one of the app's own resources. Each item has `content` and `mime_type`."""
        from ._resources import read

        return await read(self._bridge, self, str(uri))

    def notify_resource_updated(self, uri: object) -> Done:
        self._bridge.resource_updated(str(uri))
        return Done()

    def notify_tools_changed(self) -> Done:
        """Does nothing, since the bridge reports each change of a list by itself."""
        return Done()

    notify_prompts_changed = notify_resources_changed = notify_tools_changed

    async def _ask(self, method: str, params: dict[str, Any]) -> Any:
        question = {"method": method, "params": params}
        return await self._bridge._questions.ask(self.call._request, question)

    async def _follow(self, result: Any, function: Callable[[], object]) -> object:
        """Serves a function that returns an `InputRequiredResult`: asks its questions, and calls it
        again with the responses, until it returns something else."""
        import asyncio

        while asks_for_input(result):
            questions = result.input_requests or {}
            ask, request = self._bridge._questions.ask, self.call._request
            asked = [ask(request, question, key) for key, question in questions.items()]
            results = await asyncio.gather(*asked or [asyncio.sleep(_PAUSE)])
            self.input_responses = {key: _response(it) for key, it in zip(questions, results)}
            self.request_state = result.request_state
            result = function()
            result = await result if inspect.isawaitable(result) else result
        return result


def _response(result: dict[str, Any]) -> Any:
    kinds = {"action": "ElicitResult", "roots": "ListRootsResult", "model": "CreateMessageResult"}
    kind = next(kinds[it] for it in kinds if it in result)
    return record(kind + ("WithTools" if isinstance(Record(result).content, list) else ""), result)


def _plain_or_text(value: object) -> object:
    try:
        return plain(value)
    except TypeError:
        return str(value)
