"""The bridges that are open in this process."""

from __future__ import annotations

import atexit
from _thread import get_ident
from typing import Callable

from ._native import Native

# For each open bridge, the thread that opened it, and a function that handles its waiting clients
# and approvals. This table also keeps an open bridge alive after the app has let go of it.
OPEN: dict[Native, tuple[int, Callable[[], object]]] = {}


def add(native: Native, decide: Callable[[], object]) -> None:
    OPEN[native] = (get_ident(), decide)


def let_decide() -> None:
    """Lets this thread's bridges handle waiting clients and approvals, while a function such as
    `install` blocks the thread."""
    for thread, decide in tuple(OPEN.values()):
        if thread == get_ident():
            decide()


@atexit.register
def _close_all() -> None:
    while OPEN:
        OPEN.popitem()[0].call("close", None)
