"""Runs the app's functions for requests: at once, in steps, or as tasks."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import time
from typing import Any, Callable, Generator

from ._calls import Call
from ._context import CURRENT, Context, asks_for_input
from ._errors import describe, log
from ._tasks import Tasks


class Runner:
    def __init__(self, tasks: Tasks, on_end: Callable[[int], None]) -> None:
        """`on_end` hears of each request whose coroutine has ended."""
        self._generators: dict[int, _Steps] = {}
        self._loops = tasks
        self._on_end = on_end
        # The asyncio task of each `async def` that runs.
        self._tasks: dict[int, Any] = {}
        self._is_running = False
        self._process = os.getpid()

    @property
    def is_running(self) -> bool:
        """Whether one of the app's functions is on the stack."""
        return self._is_running

    @property
    def stepping(self) -> tuple[int, ...]:
        """The requests whose generators wait for a step, in their order."""
        return tuple(self._generators)

    def start(self, context: Context, function: Callable[[], object], deadline: float) -> None:
        self._guard(context, lambda: self._take_result(context, function, function()))
        # Start the task now, so that no other request runs between the check of this request's
        # rights and its function's first line.
        if context.call._request in self._tasks:
            self.turn(deadline)

    def turn(self, deadline: float) -> int:
        """Lets the coroutines of the bridge's own loop go on, and returns 1 if any could."""
        if not self._loops.is_due:
            return 0
        was_running, self._is_running = self._is_running, True
        try:
            self._loops.turn(deadline)
        finally:
            self._is_running = was_running
        return 1

    def step(self, requests: tuple[int, ...], deadline: float) -> int:
        """Takes one step of each of these generators until the deadline, and returns how many it
        took. One that has had its step goes to the back."""
        done = 0
        for request in filter(self._generators.__contains__, requests):
            steps = self._generators[request]
            self._guard(steps.context, functools.partial(self._step, request))
            done += 1
            if time.monotonic() > deadline:
                break
        return done

    def cancel(self, request: int) -> None:
        """Cancels a request's task, if it has one. A generator notices a cancel at its next step,
        and a plain function by reading `call.cancelled`."""
        if request in self._tasks:
            self._tasks[request].cancel()

    def close(self, ending: Any) -> None:
        """Ends all that runs. `ending` is a task that has been told to end by itself, or None."""
        for request in tuple(self._tasks):
            self.cancel(request)
        self._is_running = True
        try:
            self._loops.close(ending)
        finally:
            self._is_running = False
        while self._generators:
            steps = self._generators.popitem()[1]
            self._guard(steps.context, steps.close)

    def _guard(self, context: Context, work: Callable[[], None]) -> None:
        was_running, earlier = self._is_running, CURRENT.get()
        try:
            self._is_running = True
            CURRENT.set(context)
            work()
        except BaseException as cause:  # noqa: BLE001
            self._fail(context.call, cause)
        finally:
            self._is_running = was_running
            CURRENT.set(earlier)

    def _fail(self, call: Call, cause: BaseException) -> None:
        """Fails a call with whatever its function has raised. Only Ctrl-C is raised again."""
        if os.getpid() != self._process:
            _exit_worker(cause)
        call.fail(describe(cause))
        if isinstance(cause, KeyboardInterrupt):
            raise cause
        log("info", f"{call.name} failed", cause)

    def _take_result(self, context: Context, function: Callable[[], object], result: Any) -> None:
        call = context.call
        if inspect.isgenerator(result):
            self._generators[call._request] = _Steps(context, result)
            self._step(call._request)
        elif inspect.iscoroutine(result) or asks_for_input(result):
            self._start_task(context, function, result)
        else:
            _finish(call, result)

    def _step(self, request: int) -> None:
        steps = self._generators.pop(request, None)
        if steps and steps.take():
            self._generators[request] = steps

    def _start_task(self, context: Context, function: Callable[[], object], first: Any) -> None:
        import asyncio

        call, request, is_coroutine = (
            context.call,
            context.call._request,
            inspect.iscoroutine(first),
        )

        async def run() -> None:
            try:
                # In the app's own loop the task starts later, so the call may be cancelled by now.
                if not call.cancelled:
                    result = await first if is_coroutine else first
                    _finish(call, await context._follow(result, function))
            except (asyncio.CancelledError, GeneratorExit):
                raise
            except BaseException as cause:  # noqa: BLE001
                self._fail(call, cause)

        def on_done(task: Any) -> None:
            del self._tasks[request]
            self._on_end(request)
            if is_coroutine:
                # Close the coroutine, which a task that was cancelled before its first step has
                # never awaited.
                first.close()
            if task.cancelled() or call.cancelled:
                call.fail("The call was cancelled.")
            else:
                # Fetch the exception, so that asyncio does not log it. It can only be a Ctrl-C that
                # `poll` has raised already.
                task.exception()

        self._tasks[request] = self._loops.start(run())
        self._tasks[request].add_done_callback(on_done)


def _exit_worker(cause: BaseException) -> None:
    """Ends a process that a tool has forked, which would otherwise go on to run the app's loop."""
    code = cause.code if isinstance(cause, SystemExit) else describe(cause)
    try:
        if not (code is None or isinstance(code, int)):
            print(code, file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code if isinstance(code, int) else int(code is not None))


def _finish(call: Call, result: object) -> None:
    if not call._is_deferred:
        call.reply(result)


class _Steps:
    """A generator, whose yields are progress."""

    def __init__(self, context: Context, generator: Generator[Any, Any, Any]) -> None:
        self.context = context
        self.call = context.call
        self._generator = generator
        self._messages = 0
        self._numbers: tuple[Any, ...] = ()

    def take(self) -> bool:
        """Takes one step, and returns whether another follows."""
        if self.call.cancelled:
            self.close()
            return False
        try:
            self._report(next(self._generator))
        except StopIteration as end:
            _finish(self.call, end.value)
            return False
        return True

    def close(self) -> None:
        self._generator.close()
        self.call.fail("The call was cancelled.")

    def _report(self, value: Any) -> None:
        if value is None:
            return
        if isinstance(value, str):
            self._messages += 1
            value = (*(self._numbers or (self._messages, None)), value)
        else:
            value = value if isinstance(value, tuple) else (value,)
            self._numbers = (*value, None)[:2]
        try:
            self.call.progress(*value)
        except (TypeError, ValueError):
            forms = "None, a message, a number, or (done, total, message)"
            raise TypeError(f"a generator yields progress, which is {forms}") from None
