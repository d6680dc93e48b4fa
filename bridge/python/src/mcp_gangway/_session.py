"""`Context.session`: the methods of the SDK's `ServerSession` that tools use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Coroutine, Generator

from ._records import camel_case, record, to_wire

if TYPE_CHECKING:
    from ._context import Context


class Done(Coroutine[Any, Any, None]):
    """The result of a method that has done its work already, so a plain `def` need not await it."""

    def __await__(self) -> Generator[Any, None, None]:
        yield from ()

    def send(self, value: object) -> None:
        raise StopIteration

    def throw(self, kind: Any, value: Any = None, traceback: Any = None) -> None:
        raise value or kind

    def close(self) -> None:
        """Does nothing, since the work is done already."""


class Session:
    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def client_capabilities(self) -> Any:
        return self._context.client_capabilities

    @property
    def client_params(self) -> Any:
        """What the client has said of itself, as in `initialize`."""
        client = self._context.call.client
        data = {
            "protocolVersion": self._context.protocol_version,
            "capabilities": self._context._data["capabilities"],
            "clientInfo": {it: getattr(client, it, None) or "" for it in ("name", "version")},
        }
        return record("InitializeRequestParams", data)

    def check_client_capability(self, capability: Any) -> bool:
        """Whether the client has all of these capabilities, such as `{"sampling": {}}`."""
        import json

        return _covers(self._context._data["capabilities"], json.loads(to_wire(capability)))

    async def create_message(self, messages: Any, *, max_tokens: int, **options: Any) -> Any:
        """Asks the client's model. The options are MCP's, such as `system_prompt`."""
        options.pop("related_request_id", None)
        params = {camel_case(name): it for name, it in options.items() if it is not None}
        params.update(messages=messages, maxTokens=max_tokens)
        result = await self._context._ask("sampling/createMessage", params)
        return record("CreateMessageResult" + ("WithTools" if "tools" in params else ""), result)

    async def list_roots(self) -> Any:
        return record("ListRootsResult", await self._context._ask("roots/list", {}))

    async def elicit_form(self, message: str, requested_schema: Any = None, **others: Any) -> Any:
        """Shows a form that has this JSON schema. The result has `action` and `content`."""
        schema = requested_schema or others.get("requestedSchema")
        params = {"message": message, "requestedSchema": schema}
        return record("ElicitResult", await self._context._ask("elicitation/create", params))

    elicit = elicit_form

    async def elicit_url(self, message: str, url: str, elicitation_id: str, **_: Any) -> Any:
        params = {"mode": "url", "message": message, "url": url, "elicitationId": elicitation_id}
        return record("ElicitResult", await self._context._ask("elicitation/create", params))

    def send_log_message(self, level: str, data: Any, logger: str | None = None, **_: Any) -> Done:
        return self._context.log(level, data, logger_name=logger)

    def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> Done:
        return self._context.report_progress(progress, total, message)

    def send_resource_updated(self, uri: object) -> Done:
        return self._context.notify_resource_updated(uri)

    def send_tool_list_changed(self) -> Done:
        """Does nothing, since the bridge reports each change of a list by itself."""
        return Done()

    send_resource_list_changed = send_prompt_list_changed = send_tool_list_changed


def _covers(has: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return not wanted or has == wanted
    return isinstance(has, dict) and all(_covers(has.get(a), b) for a, b in wanted.items())
