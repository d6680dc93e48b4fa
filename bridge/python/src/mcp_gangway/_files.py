"""Where the library and the `gangway` binary are."""

import contextlib
import os
import sys
from typing import Union

Path = Union[str, "os.PathLike[str]"]

_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "native")


def library() -> str:
    names = {"win32": "gangway_c.dll", "darwin": "libgangway_c.dylib"}
    return os.path.join(_FOLDER, names.get(sys.platform, "libgangway_c.so"))


def child_binary() -> str:
    """The absolute path of the packaged `gangway` binary."""
    path = os.path.join(_FOLDER, "gangway.exe" if sys.platform == "win32" else "gangway")
    # An add-on's installer unpacks its zip without file modes, so the binary may not be executable.
    if not os.access(path, os.X_OK):
        with contextlib.suppress(OSError):
            os.chmod(path, 0o755)
    return path
