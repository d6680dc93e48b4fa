"""Finds a deferred call that the app has dropped inside a reference cycle.

Such a call fails only when the garbage collector frees it, and an idle app may never run the
collector. So this module runs it from time to time while a deferred call is open.
"""

from __future__ import annotations

import gc
import time
import weakref
from typing import Any

from ._calls import Call
from ._tasks import Tasks

# The shortest pause between two collections, in seconds.
_PAUSE = 1.0

# A pause is at least this many times as long as the last collection took.
_THRIFT = 100


class Deferred:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._calls: list[weakref.ref[Call]] = []
        self._task: Any = None

    def add(self, call: Call) -> None:
        """Notes a call that has been deferred. Any thread may call this."""
        self._calls.append(weakref.ref(call))

    def watch(self) -> None:
        if self._calls and (self._task is None or self._task.done()):
            self._task = self._tasks.start(self._collect())

    def close(self) -> None:
        self._calls.clear()
        if self._task and not self._task.get_loop().is_closed():
            self._task.cancel()

    async def _collect(self) -> None:
        import asyncio

        pause = _PAUSE
        while self._calls:
            await asyncio.sleep(pause)
            count = len(self._calls)
            self._calls[:count] = filter(_is_open, self._calls[:count])
            if self._calls:
                started = time.monotonic()
                gc.collect()
                pause = max(_PAUSE, (time.monotonic() - started) * _THRIFT)


def _is_open(reference: weakref.ref[Call]) -> bool:
    call = reference()
    return call is not None and not call._is_answered and not call.cancelled
