"""Waits for a pipe and a bridge together, with no thread. On Windows `select` takes no pipe."""

import select
import sys
import time


def readable(pipe, bridge, timeout):
    """Waits until the pipe or the bridge is readable, and returns those that are. `bridge` may be
    None."""
    sockets = [bridge] if bridge else []
    if sys.platform != "win32":
        return select.select([pipe, *sockets], [], [], timeout)[0]
    deadline = time.monotonic() + timeout
    while True:
        ready = select.select(sockets, [], [], 0)[0] if sockets else []
        ready += [pipe] if _has_input(pipe) else []
        if ready or time.monotonic() > deadline:
            return ready
        time.sleep(0.0005)


def _has_input(pipe):
    import _winapi
    import msvcrt

    try:
        return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0] > 0
    except BrokenPipeError:
        return True
