"""One request as the app's function sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from . import _abi
from ._errors import GangwayError, describe, log
from ._native import Native, c_string, encode
from ._results import Encode, for_resource, for_tool

if TYPE_CHECKING:
    from ._data import ClientInfo, ConnectionInfo


class Call:
    """One request of a client, through which a function can report progress or reply later.

    To get it, give the function a parameter whose type hint is `Call`. Any thread may use it.
    """

    # True until `__init__` has finished, so that `__del__` does not answer a half-made call.
    _is_answered = True
    _on_defer: Callable[[Call], None] | None = None

    def __init__(self, native: Native, request: int, data: Any, takes_bytes: bool) -> None:
        self._native = native
        self._request = request
        self._is_deferred = False
        uri = data.get("uri", data["name"])
        self._encode: Encode = (lambda it: for_resource(it, uri)) if takes_bytes else for_tool
        self._connection = data["connection"]
        self.name: str = data["name"]
        # The id that a tool's call has in events and in the history.
        self.id: int | None = data["call"]
        self._is_answered = False

    @property
    def connection(self) -> ConnectionInfo:
        from ._data import ConnectionInfo

        return ConnectionInfo._read(self._connection)

    @property
    def client(self) -> ClientInfo | None:
        return self.connection.client

    @property
    def context(self) -> Any:
        """The context of the caller's grant, or None."""
        return self.connection.grant.context

    @property
    def cancelled(self) -> bool:
        """Whether the client has stopped waiting for the answer. This is up to date without a
        `poll`, so a long tool can check it as it works."""
        return not self._is_answered and self._native.is_cancelled(self._request)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        words = c_string(None if message is None else str(message))
        self._native.call_if_open("progress", self._request, float(done), float(total or 0), words)

    def defer(self) -> None:
        """Keeps the call open after the function returns, and ignores the function's result. Call
        `reply` or `fail` later."""
        if self._on_defer and not self._is_deferred:
            self._on_defer(self)
        self._is_deferred = True

    def reply(self, result: object = None) -> None:
        """Answers the call as if the function had returned `result`. Only the first answer
        counts."""
        try:
            reply = self._encode(result)
        except Exception as cause:  # noqa: BLE001
            self.fail(f"{self.name} ran, but its result cannot be sent: {describe(cause)}")
        else:
            self._send(*reply)

    def fail(self, message: str) -> None:
        """Fails the call with this message, as if the function had raised an exception."""
        self._send(_abi.REPLY_ERROR, encode(str(message)), None)

    def _send(self, kind: int, data: bytes, mime_type: str | None) -> None:
        if self._is_answered:
            return
        try:
            reply = (kind, data, len(data), c_string(mime_type))
            self._native.call_if_open("reply", self._request, *reply)
        except GangwayError as cause:
            # The library has already failed the request with this error, so it is only logged here.
            log("info", f"{self.name}: {cause}", None)
        self._is_answered = True

    def __del__(self) -> None:
        if not self._is_answered:
            self.fail(f"{self.name} began, but the app dropped the call without an answer.")
