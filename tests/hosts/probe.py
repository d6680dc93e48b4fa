"""Tools that the tests add to an example's bridge, inside its host."""

import os
import sys
import threading
import time


def may_start(bridge, path):
    """Whether the test has made the file `path`. Once the bridge has closed, this also makes
    `path.closed`, for which the test waits."""
    if not bridge.is_open:
        open(path + ".closed", "w").close()
    return os.path.exists(path)


def add_to(bridge, names):
    # The tools are marked read-only so that no prompt holds their calls.
    @bridge.tool(read_only=True)
    def threads() -> dict:
        is_main = threading.get_native_id() == os.getpid()
        return {"is_main": is_main, "python_threads": len(sys._current_frames())}

    @bridge.tool(read_only=True)
    def evaluate(code: str) -> str:
        return str(eval(code, names))

    @bridge.tool(read_only=True)
    def block(path: str) -> str:
        """Makes a file, and blocks the window's thread until that file is gone."""
        open(path, "w").close()
        while os.path.exists(path):
            time.sleep(0.01)
        return "unblocked"
