"""The app's `lifespan`: a context manager that is entered for as long as the bridge is open."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from ._errors import Reporter, describe
from ._native import Native
from ._tasks import Tasks

if TYPE_CHECKING:
    import asyncio


class Lifespan:
    """The app's lifespan for one opening of the bridge. The same task enters and leaves the context
    manager, as task groups demand."""

    def __init__(self, make: Callable[[], Any], native: Native, reporter: Reporter) -> None:
        self._make = make
        self._native = native
        self._reporter = reporter
        self._end: asyncio.Future[None] | None = None
        self.task: asyncio.Task[None] | None = None
        # True until the manager has been entered. Requests wait until then.
        self.is_entering = True
        # What the manager has yielded, or the words for its failure to do so.
        self.value: Any = None
        self.failure: str | None = None

    def begin(self, tasks: Tasks) -> None:
        if self.task is None:
            self.task = tasks.start(self._run())

    def end(self) -> None:
        if self._end is None and self.task:
            self.task.cancel()
        elif self._end and not self._end.done():
            self._end.set_result(None)

    async def _run(self) -> None:
        import asyncio
        from contextlib import AsyncExitStack

        try:
            async with AsyncExitStack() as stack:
                manager = self._make()
                if hasattr(manager, "__aenter__"):
                    self.value = await stack.enter_async_context(manager)
                else:
                    self.value = stack.enter_context(manager)
                self._end = asyncio.get_running_loop().create_future()
                self._let_requests_in()
                await self._end
        except asyncio.CancelledError:
            raise
        except (Exception, SystemExit) as cause:  # noqa: BLE001
            self.failure = f"the app's lifespan failed: {describe(cause)}"
            self._reporter.report("GANGWAY_LIFESPAN_FAILED", "the lifespan failed", cause)
        finally:
            self._let_requests_in()

    def _let_requests_in(self) -> None:
        self.is_entering = False
        self._native.call_if_open("wake")
