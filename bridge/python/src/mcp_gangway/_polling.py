"""Polls a bridge from the app's own asyncio loop."""

from __future__ import annotations

import asyncio
from typing import Callable, NoReturn

from ._native import Native

# A worker thread waits for no longer than this, since the interpreter's exit waits for the thread.
_LONGEST_WAIT_MS = 1000


async def poll_forever(native: Native, poll: Callable[[], object]) -> NoReturn:
    while True:
        await _until_readable(native)
        poll()


async def _until_readable(native: Native) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(native.fileno(), readable.set)
    except NotImplementedError:
        # The default loop on Windows cannot watch a socket.
        await _wait_on_a_thread(native)
        return
    try:
        await readable.wait()
    finally:
        loop.remove_reader(native.fileno())


async def _wait_on_a_thread(native: Native) -> None:
    try:
        await asyncio.get_running_loop().run_in_executor(None, native.wait, _LONGEST_WAIT_MS)
    except asyncio.CancelledError:
        native.call_if_open("wake")
        raise
