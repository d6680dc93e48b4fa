"""The last calls, which the bridge's history keeps across restarts."""

from __future__ import annotations

import collections
import contextlib
import json
import os

SHOWN = 4

# The last calls, each as its tool's name and the decision about it. The newest comes last.
calls: collections.deque[tuple[str, str]] = collections.deque(maxlen=SHOWN)


def load(path: str) -> None:
    calls.clear()
    if not os.path.exists(path):
        return
    with open(path, "rb") as file:
        for line in collections.deque(file, maxlen=SHOWN):
            # A full disk can leave half a line.
            with contextlib.suppress(ValueError):
                call = json.loads(line)
                calls.append((call["tool"], call["decision"]))
