"""An asyncio loop that runs inside `poll`, for an app that has no loop of its own."""

from __future__ import annotations

import asyncio
import math
import selectors
import sys
import time
from typing import Any, Callable, Collection

from ._native import Native, encode_value

# The longest wait in seconds, since the library takes a time-out of 32 bits. A loop that is woken
# early only asks again.
_LONGEST_WAIT = 86400.0


# The selector keeps no state in the kernel. A forked worker would share the state of epoll or
# kqueue, and spoil it by closing its copy.
if sys.platform == "win32":
    _Stateless = selectors.SelectSelector
else:
    _Stateless = selectors.PollSelector


class _Selector(_Stateless):
    """A selector that never blocks while `instead` is set. It then calls `instead` with the
    time-out and whether any socket is ready."""

    instead: Callable[[float | None, bool], None] | None = None

    def select(self, timeout: float | None = None) -> Any:
        if self.instead is None:
            return super().select(timeout)
        ready = super().select(0)
        self.instead(timeout, bool(ready))
        return ready


class SteppedLoop(asyncio.SelectorEventLoop):
    """An event loop that stops where another loop would wait, and has the library wait for its
    sockets and its next timer. When one is ready, the library makes `fileno()` readable, and sends
    the notice `ready`."""

    def __init__(self, native: Native, on_work: Callable[[], None]) -> None:
        """`on_work` is called when work comes between two turns, as when a button sets a future."""
        self.__native = native
        self.__on_work = on_work
        self.__selector = _Selector()
        super().__init__(self.__selector)

    def turn(self, deadline: float) -> None:
        """Runs what can run now, and begins nothing further after the deadline."""
        wait: float | None = 0

        def instead_of_waiting(timeout: float | None, has_events: bool) -> None:
            nonlocal wait
            wait = 0 if has_events else timeout
            if wait != 0 or time.monotonic() > deadline:
                self.stop()

        self.__selector.instead = instead_of_waiting
        try:
            self.__run(self.run_forever)
        finally:
            self.__selector.instead = None
            self.__watch(wait)

    def finish(self, tasks: Collection[asyncio.Future[Any]], limit: float) -> None:
        """Blocks until the tasks have ended, or for `limit` seconds."""
        if tasks:
            self.__run(lambda: self.run_until_complete(asyncio.wait(tasks, timeout=limit)))

    def call_soon(self, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        self.__note_work()
        return super().call_soon(*arguments, **keywords)

    def call_at(self, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        self.__note_work()
        return super().call_at(*arguments, **keywords)

    def __note_work(self) -> None:
        if not self.is_running():
            self.__on_work()

    def __run(self, run: Callable[[], object]) -> None:
        # The app may have started a loop of its own since, and asyncio runs no loop inside another.
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            run()
        finally:
            asyncio._set_running_loop(outer)

    def __watch(self, wait: float | None) -> None:
        keys = self.__selector.get_map().values()
        awaited = {
            "read": [key.fd for key in keys if key.events & selectors.EVENT_READ],
            "write": [key.fd for key in keys if key.events & selectors.EVENT_WRITE],
            "timeoutMs": None if wait is None else math.ceil(min(wait, _LONGEST_WAIT) * 1000),
        }
        self.__native.call_if_open("watch", encode_value(awaited, "what the loop waits for"))
