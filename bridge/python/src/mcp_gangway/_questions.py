"""The questions that running requests have put to their clients."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ._errors import GangwayError
from ._native import Native
from ._records import to_wire

if TYPE_CHECKING:
    import asyncio

_NO_ANSWER = "GANGWAY_NO_ANSWER"


class Questions:
    def __init__(self, native: Native) -> None:
        self._native = native
        # The open questions, by request and key. The library bounds their number.
        self._open: dict[tuple[int, str], asyncio.Future[Any]] = {}
        self._unsent: dict[int, dict[str, Any]] = {}

    async def ask(self, request: int, question: Any, key: str | None = None) -> Any:
        """Asks a request's client, and returns its result. `question` has MCP's `method` and
        `params`."""
        import asyncio

        loop, key = asyncio.get_running_loop(), key or os.urandom(6).hex()
        future = self._open[request, key] = loop.create_future()
        # Questions that are awaited together, as by `asyncio.gather`, go out in one round.
        self._unsent.setdefault(request, {})[key] = question
        loop.call_soon(self._send, request)
        try:
            return await future
        finally:
            self._open.pop((request, key), None)
            self._unsent.get(request, {}).pop(key, None)

    def on_responses(self, request: int, responses: dict[str, Any]) -> None:
        for key, it in responses.items():
            outcome = it["result"] if "result" in it else GangwayError(_NO_ANSWER, it["error"])
            self._settle(request, key, outcome)

    def end(self, request: int | None = None) -> None:
        """Fails the open questions of this request, or of every request, since no response will
        come."""
        for owner, key in tuple(self._open):
            if request in (owner, None):
                self._settle(owner, key, GangwayError(_NO_ANSWER, "The call has ended."))

    def _send(self, request: int) -> None:
        questions = self._unsent.pop(request, None)
        try:
            if questions:
                self._native.call("ask", request, to_wire(questions))
        except Exception as cause:  # noqa: BLE001
            for key in questions or ():
                self._settle(request, key, cause)

    def _settle(self, request: int, key: str, outcome: Any) -> None:
        future = self._open.pop((request, key), None)
        # The question may come from a worker thread of the app's, which has a loop of its own.
        if future and not future.get_loop().is_closed():
            future.get_loop().call_soon_threadsafe(_resolve, future, outcome)


def _resolve(future: asyncio.Future[Any], outcome: Any) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
