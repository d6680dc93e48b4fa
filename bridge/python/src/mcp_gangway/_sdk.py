"""Serves raw connections with a server of the official SDK. Only `Bridge.serve` imports this."""

from __future__ import annotations

import asyncio
import functools
import json
import math
import sys
from contextvars import ContextVar
from typing import Any, AsyncIterator, Awaitable, Callable, Coroutine, cast

import anyio
from anyio.abc import TaskGroup
from mcp.server.stdio import stdio_server

from ._data import ConnectionInfo
from ._errors import Reporter, describe, invalid
from ._inline import keep_functions_here
from ._native import Native, c_string
from ._tasks import Tasks

CallNext = Callable[[Any], Awaitable[Any]]

# How many senders may wait for a client that is behind. Each waiting sender keeps its task and its
# message alive, so beyond this number the oldest stops waiting. The library bounds what they write.
_MAX_SENDERS = 1024

# The link whose server is running. The SDK's tasks inherit it.
_LINK: ContextVar[_Link | None] = ContextVar("link", default=None)

# The check of the running call's right, which is made when FastMCP reaches the tool.
_CHECK: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


class Sessions:
    def __init__(self, native: Native, server: Any, reporter: Reporter) -> None:
        if not callable(server):
            _low_level(server)
        self._native = native
        self._server = server
        self._reporter = reporter
        self._links: dict[int, _Link] = {}
        self._tasks: TaskGroup
        self._has_ended = False
        # The coroutine that `serve` has returned outside a loop, until somebody awaits it.
        self.unawaited: Coroutine[Any, Any, None] | None = None
        # If the app polls by itself, the notices that the server's task has yet to take.
        self._notices: list[tuple[bytes, int, bytes]] | None = None
        self._task: asyncio.Task[None] | None = None
        self._has_notices: asyncio.Event | None = None

    async def run(self, poll: Callable[[], int]) -> None:
        """Serves and polls in the caller's event loop."""
        self.unawaited = None
        async with anyio.create_task_group() as self._tasks:
            while not self._has_ended:
                await anyio.wait_readable(self._native.fileno())
                poll()
            self._tasks.cancel_scope.cancel()

    def before_poll(self, tasks: Tasks) -> None:
        if self.unawaited:
            self.unawaited.close()
            self.unawaited, self._notices = None, []
            self._task = tasks.start(self._run_in_polls(self._notices))
        for link in self._links.values():
            link.check_tools()

    def end(self) -> None:
        self._has_ended = True
        if self.unawaited:
            self.unawaited.close()
        if self._task:
            self._task.cancel()

    def on_notice(self, name: bytes, connection: int, text: bytes) -> None:
        if self._notices is None:
            self._take(name, connection, text)
            return
        self._notices.append((name, connection, text))
        if self._has_notices:
            self._has_notices.set()

    async def _run_in_polls(self, notices: list[tuple[bytes, int, bytes]]) -> None:
        """Hands the notices to the servers from within a task. A poll takes notices outside the
        event loop, and anyio works only inside it."""
        self._has_notices = asyncio.Event()
        async with anyio.create_task_group() as self._tasks:
            while True:
                while notices:
                    self._take(*notices.pop(0))
                self._has_notices.clear()
                await self._has_notices.wait()

    def _take(self, name: bytes, connection: int, text: bytes) -> None:
        if name == b"opened":
            self._links[connection] = _Link(self._native, connection)
            self._tasks.start_soon(self._serve, connection, json.loads(text))
        elif connection in self._links:
            self._links[connection].on_notice(name, text)

    async def _serve(self, connection: int, info: Any) -> None:
        link, why = self._links[connection], "the app's MCP server ended"
        try:
            with link.scope:
                make = self._server
                made = make(ConnectionInfo._read(info)) if callable(make) else make
                server = _low_level(made)
                link.watch_tools(made)
                _check_calls_of(server)
                keep_functions_here()
                _LINK.set(link)
                # The SDK takes the link for its stdin and stdout, and so parses as it does there.
                async with stdio_server(cast(Any, link), cast(Any, link)) as (reader, writer):
                    options = server.create_initialization_options()
                    await server.run(reader, _CountingWriter(writer, link), options)
        except Exception as cause:  # noqa: BLE001
            why = f"the app's MCP server failed: {describe(cause)}"
            self._reporter.report("GANGWAY_SERVER_FAILED", "the server failed", cause)
        finally:
            self._links.pop(connection).close()
            self._native.call_if_open("end", connection, c_string(why))


def _low_level(server: Any) -> Any:
    """The SDK's `Server`, which `MCPServer` and `FastMCP` hold."""
    for candidate in (getattr(server, it, server) for it in ("_lowlevel_server", "_mcp_server")):
        if hasattr(candidate, "create_initialization_options"):
            return candidate
    raise invalid("serve takes a server of the official SDK, or a function that makes one")


def _check_calls_of(server: Any) -> None:
    """Makes a server ask the library again, just before each tool, whether the call may run. The
    SDK takes several turns of the event loop to get from a line to its tool, and the app may
    withdraw the call's right meanwhile."""
    chain = getattr(server, "middleware", None)
    is_late = type(server).__module__.startswith("fastmcp.") and _check_tools_of_fastmcp()
    check = _check_at_the_tool if is_late else _check_call
    if chain is not None and check not in chain:
        chain.append(check)


@functools.lru_cache(maxsize=None)
def _check_tools_of_fastmcp() -> bool:
    """Puts the check of a call's right into FastMCP's `Tool._run`, since FastMCP takes further
    turns after all middleware. Returns whether this version has that method."""
    tool: Any = getattr(sys.modules.get("fastmcp.tools"), "Tool", None)
    run = getattr(tool, "_run", None)
    if run is None:
        return False

    @functools.wraps(run)
    async def run_if_allowed(*arguments: Any, **keywords: Any) -> Any:
        check = _CHECK.get()
        if check:
            check()
        return await run(*arguments, **keywords)

    tool._run = run_if_allowed
    return True


async def _check_call(context: Any, call_next: CallNext, is_late: bool = False) -> Any:
    link = _LINK.get()

    def check() -> None:
        if link and context.method == "tools/call" and not link.may_begin(context.request_id):
            from mcp import MCPError

            # The client gets the library's answer in place of this one.
            raise MCPError(-31003, "The call's right was withdrawn.")

    if not is_late:
        check()
    # A tool may call the same server through a client of its own, which is not the link.
    outer, outer_check = _LINK.set(None), _CHECK.set(check if is_late else None)
    try:
        return await call_next(context)
    finally:
        _LINK.reset(outer)
        _CHECK.reset(outer_check)


async def _check_at_the_tool(context: Any, call_next: CallNext) -> Any:
    return await _check_call(context, call_next, is_late=True)


class _Link:
    """One connection, as an async file of lines."""

    def __init__(self, native: Native, connection: int) -> None:
        self.scope = anyio.CancelScope()
        self._native = native
        self._connection = connection
        # This stream needs no bound, since the library sends only a few lines ahead of `consumed`.
        self._arrived, self._batches = anyio.create_memory_object_stream[bytes](math.inf)
        # How many writes wait for their `written` notice, and how many senders for their turn.
        self._unwritten = 0
        self._senders = 0
        self._changed: anyio.Event | None = None
        # The server's own table of tools, and a copy from the last look at it.
        self._tools: dict[str, object] = {}
        self._known_tools: dict[str, object] = {}

    def on_notice(self, name: bytes, text: bytes) -> None:
        if name == b"lines":
            self._arrived.send_nowait(text)
        elif name == b"written":
            self._unwritten -= 1
            self._wake_writer()
        elif name == b"ended":
            self.scope.cancel()

    def watch_tools(self, server: Any) -> None:
        """Remembers the server's table of tools for `check_tools`. The SDKs tell nobody when a tool
        is added or removed, so the link has to compare the table itself."""
        of_fastmcp = getattr(getattr(server, "_local_provider", None), "_components", {})
        self._tools = getattr(getattr(server, "_tool_manager", None), "_tools", of_fastmcp)
        self._known_tools = dict(self._tools)

    def check_tools(self) -> None:
        if self._tools != self._known_tools:
            self._known_tools = dict(self._tools)
            self._native.call_if_open("tools_changed", self._connection)

    def may_begin(self, request_id: object) -> bool:
        self.check_tools()
        return self._native.may_begin(self._connection, request_id)

    def count_senders(self, change: int) -> None:
        self._senders += change
        if self._senders > _MAX_SENDERS:
            self._wake_writer()

    def close(self) -> None:
        self._arrived.close()
        self._batches.close()

    async def __aiter__(self) -> AsyncIterator[str]:
        async for batch in self._batches:
            for line in batch.split(b"\n")[:-1]:
                yield line.decode()
            self._native.call_if_open("consumed", self._connection)

    async def write(self, lines: str) -> None:
        self._unwritten += self._native.write(self._connection, lines)
        while self._unwritten and self._senders <= _MAX_SENDERS:
            self._changed = anyio.Event()
            await self._changed.wait()

    async def flush(self) -> None:
        pass

    def _wake_writer(self) -> None:
        if self._changed:
            self._changed.set()


class _CountingWriter:
    """The SDK's stream of outgoing messages, which tells the link how many senders wait on it."""

    def __init__(self, stream: Any, link: _Link) -> None:
        self._stream = stream
        self._link = link

    async def send(self, message: object) -> None:
        self._link.count_senders(1)
        try:
            await self._stream.send(message)
        finally:
            self._link.count_senders(-1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> _CountingWriter:  # noqa: PYI034
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stream.aclose()
