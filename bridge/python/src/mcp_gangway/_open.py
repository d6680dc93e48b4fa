"""The bridges that are open in this process."""

from __future__ import annotations

import atexit
from _thread import get_ident
from typing import Callable

from ._native import Native

# Each with the thread that opened it, and a function that lets it decide on clients and approvals.
# This also keeps an open bridge alive that the app has let go of.
OPEN: dict[Native, tuple[int, Callable[[], object]]] = {}


def add(native: Native, decide: Callable[[], object]) -> None:
    OPEN[native] = (get_ident(), decide)


def let_decide() -> None:
    """Lets this thread's bridges decide while the package itself keeps the thread."""
    for thread, decide in tuple(OPEN.values()):
        if thread == get_ident():
            decide()


@atexit.register
def _close_all() -> None:
    while OPEN:
        OPEN.popitem()[0].call("close", None)
