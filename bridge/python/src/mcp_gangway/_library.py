"""Loads the C library.

Windows cannot delete a DLL that a process has loaded, and an app removes or updates an add-on while
it runs. So on Windows the package loads a copy, and its own folder stays free. The copies are in
the user's local AppData, which other users cannot write, and not in TEMP, which may be shared.

A process with an administrator's rights loads the original. Any program of the user's can write the
copies, and could otherwise gain those rights.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import time

from . import _files
from ._errors import GangwayError

# A file that is younger than this many seconds may be one that another process is about to load.
_MIN_AGE = 3600


def load() -> ctypes.CDLL:
    path = _files.library()
    app_data = os.environ.get("LOCALAPPDATA", "")
    if sys.platform == "win32" and os.path.isabs(app_data):
        # Fall back to the original if the disk is full or a policy forbids code in these folders.
        with contextlib.suppress(OSError):
            if not ctypes.windll.shell32.IsUserAnAdmin():
                return _load_copy(path, os.path.join(app_data, "gangway", "libraries"))
    try:
        return ctypes.CDLL(path)
    except OSError as cause:
        remedy = "use the wheel of mcp-gangway that was built for this system and processor"
        raise GangwayError("GANGWAY_BROKEN_INSTALL", f"cannot load {cause}; {remedy}") from cause


def _load_copy(original: str, folder: str) -> ctypes.CDLL:
    """Loads a copy of the library from `folder`, and writes the copy first if needed. All processes
    share one copy of each build, which spares them a virus scan at each start."""
    from binascii import crc32

    with open(original, "rb") as file:
        content = file.read()
    copy = os.path.join(folder, f"gangway_c-{crc32(content):08x}.dll")
    library = _load_if_equal(copy, content)
    if library is None:
        # Another process may be writing the same copy, and then its copy is used.
        with contextlib.suppress(OSError):
            _write(copy, content)
        library = _load_if_equal(copy, content)
    if library is None:
        raise OSError(f"cannot write {copy}")
    return library


def _load_if_equal(copy: str, content: bytes) -> ctypes.CDLL | None:
    # While the file is open here, no other process can remove or replace it.
    with contextlib.suppress(FileNotFoundError), open(copy, "rb") as file:
        if file.read(len(content) + 1) == content:
            # An app from the Microsoft Store has its AppData redirected.
            return ctypes.CDLL(os.path.realpath(copy))
    return None


def _write(copy: str, content: bytes) -> None:
    """Writes a copy, and removes older files. Windows refuses to remove those that are in use."""
    folder, name = os.path.split(copy)
    os.makedirs(folder, exist_ok=True)
    for other in set(os.listdir(folder)) - {name}:
        with contextlib.suppress(OSError):
            path = os.path.join(folder, other)
            if time.time() - os.path.getmtime(path) > _MIN_AGE:
                os.remove(path)
    draft = f"{copy}.{os.getpid()}"
    try:
        with open(draft, "wb") as file:
            file.write(content)
        os.replace(draft, copy)
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)
