"""Runs a tool within the app's context manager, for as long as the tool takes."""

from __future__ import annotations

import inspect
from collections import abc
from contextlib import ExitStack
from typing import Any, Callable, ContextManager, Generator

from ._calls import Call
from ._errors import invalid
from ._json import listed

Around = Callable[[Call], ContextManager[Any]]


def around(manager: Any) -> Around:
    """Turns what `around_writes` was given into a function from a `Call` to a context manager. The
    app gives a context manager, or a function that makes one with or without the `Call`."""
    if hasattr(type(manager), "__enter__"):
        if inspect.isgenerator(getattr(manager, "gen", None)):
            raise invalid("this context manager works only once; give the function that makes it")
        return lambda _: manager
    if not callable(manager):
        raise invalid("around_writes takes a context manager, or a function that makes one")
    try:
        inspect.signature(manager).bind()
    except (TypeError, ValueError):
        return lambda call: manager(call)
    return lambda _: manager()


def run_within(
    make: Callable[[], ContextManager[Any]], function: Callable[[], Any], is_async: bool
) -> object:
    """Runs `function` within the context manager. If it gives a generator or a coroutine, the
    manager is left only when that ends."""
    if is_async:
        # A task may be cancelled before it starts, so the task itself enters the manager.
        return _awaited(make, function)
    with _Span() as span:
        span.enter_context(make())
        result = function()
        if inspect.isgenerator(result):
            steps = _steps(span.pop_all(), result)
            # From here on, closing the generator leaves the manager.
            next(steps)
            return steps
        if inspect.iscoroutine(result):
            rest = span.pop_all()
            return _awaited(lambda: rest, lambda: result)
    return result


class _Span(ExitStack):
    """An `ExitStack` that never swallows an exception. A manager that swallows the tool's exception
    must not turn the failure into a success."""

    def __exit__(self, *details: Any) -> None:  # noqa: PYI036
        super().__exit__(*details)


def _steps(span: _Span, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    with span:
        yield
        return _finished((yield from steps))


async def _awaited(make: Callable[[], ContextManager[Any]], function: Callable[[], Any]) -> object:
    with _Span() as span:
        span.enter_context(make())
        return _finished(await function())


def _finished(result: object) -> object:
    """Reads a result that is an iterator into a list. An iterator does its work only when it is
    read, and that has to be within the manager."""
    return listed(result) if isinstance(result, abc.Iterator) else result
