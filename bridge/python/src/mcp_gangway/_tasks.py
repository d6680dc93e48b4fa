"""Where the app's coroutines run: in the asyncio loop that polls, or else in the bridge's own."""

from __future__ import annotations

import contextvars
import os
import weakref
from typing import TYPE_CHECKING, Any, Coroutine

from ._native import Native

if TYPE_CHECKING:
    import asyncio

    from ._loop import SteppedLoop

# For how many seconds a close lets cancelled coroutines clean up.
_GRACE = 1.0


class _Alarm:
    """A flag that the loop needs a turn. The loop holds this flag in place of its owner, so that it
    does not keep the owner alive."""

    def __init__(self, native: Native) -> None:
        self._native = native
        self.is_set = False

    def set(self) -> None:
        if not self.is_set:
            self.is_set = True
            self._native.call_if_open("wake")


class Tasks:
    def __init__(self, native: Native) -> None:
        self._native = native
        self._alarm = _Alarm(native)
        self._process = os.getpid()
        # The bridge's own loop, made for the first coroutine that has no other loop. It outlasts a
        # close, since the app may keep objects that belong to it.
        self._loop: SteppedLoop | None = None

    @property
    def is_due(self) -> bool:
        return self._alarm.is_set

    def on_ready(self) -> None:
        self._alarm.is_set = True

    def start(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # `asyncio` is imported late, since it takes longer than all else that an app needs of this
        # package.
        import asyncio

        return (asyncio._get_running_loop() or self._own_loop()).create_task(coroutine)

    def turn(self, deadline: float) -> None:
        self._alarm.is_set = False
        if self._loop and not self._is_forked():
            self._loop.turn(deadline)

    def close(self, ending: asyncio.Task[None] | None) -> None:
        """Cancels each task of the bridge's own loop but `ending`, and lets them all end."""
        if self._loop and not self._is_forked():
            import asyncio

            tasks = asyncio.all_tasks(self._loop)
            for task in tasks - {ending}:
                task.cancel()
            self._loop.finish(tasks, _GRACE)
            # In closing, the library has forgotten what the loop waits for, so the loop needs a
            # turn.
            self._alarm.is_set = True

    def _is_forked(self) -> bool:
        """Whether this is a forked worker. Its copies of the app's coroutines must not run."""
        return os.getpid() != self._process

    def _own_loop(self) -> SteppedLoop:
        if self._loop is None:
            from ._loop import SteppedLoop

            # Make the loop in an empty context, or it would keep the first call's context variables
            # alive.
            self._loop = contextvars.Context().run(SteppedLoop, self._native, self._alarm.set)
            weakref.finalize(self, _close, self._loop)
        return self._loop


def _close(loop: SteppedLoop) -> None:
    if not loop.is_running():
        loop.close()
