"""Keeps the plain functions of an SDK's server on the app's thread.

The official SDK from 2.0 on and FastMCP hand each plain `def` to a worker thread, where an app's
API may abort the process, and where a call would begin long after the last check of its right. The
SDK has no setting for that. So this module replaces the name by which their modules reach anyio's
threads. The app's own use of anyio, and a server that no bridge serves, still get a thread.
"""

from __future__ import annotations

import sys
from contextvars import ContextVar
from typing import Any, Awaitable, Callable

# Whether this task works for a bridge. The SDK's tasks inherit it.
_IS_SERVING = ContextVar("is_serving", default=False)


def keep_functions_here() -> None:
    """From now on, the servers that run in this task call plain functions directly."""
    _IS_SERVING.set(True)
    for name, module in tuple(sys.modules.items()):
        names = vars(module) if name.startswith(("mcp.server.mcpserver.", "fastmcp.")) else {}
        anyio = names.get("anyio")
        if name.startswith("mcp.") and hasattr(anyio, "to_thread") and _is_new(anyio):
            threads = names["anyio"].to_thread
            direct = _Direct(threads.run_sync)
            names["anyio"] = _Except(anyio, to_thread=_Except(threads, run_sync=direct))
        run_sync = names.get("run_sync_in_threadpool")
        if run_sync and _is_new(run_sync):
            names["run_sync_in_threadpool"] = _Direct(run_sync)


def _is_new(value: object) -> bool:
    return not isinstance(value, (_Except, _Direct))


class _Except:
    """A stand-in for a module, in which the given names are replaced."""

    def __init__(self, module: object, **names: object) -> None:
        vars(self).update(names, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


class _Direct:
    """Replaces anyio's `to_thread.run_sync`, and calls the function directly in a bridge's task."""

    def __init__(self, run_sync: Callable[..., Awaitable[Any]]) -> None:
        self._run_sync = run_sync

    async def __call__(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if _IS_SERVING.get():
            return function(*arguments)
        return await self._run_sync(function, *arguments, **options)
