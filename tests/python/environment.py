"""The environment and the folder of the processes that a test starts."""

import os
import shutil
import sys
import time

ON_WINDOWS = sys.platform == "win32"


def scratch_env(folder):
    """The whole environment of a process whose user's home is `folder`."""
    env = {"HOME": str(folder), "GANGWAY_HOME": os.path.join(folder, "home"), "PATH": os.defpath}
    if ON_WINDOWS:
        # Sockets need SYSTEMROOT. The copy of the library in LOCALAPPDATA outlasts a test.
        env.update({name: os.environ[name] for name in ("SYSTEMROOT", "LOCALAPPDATA", "TEMP")})
        env.update(USERPROFILE=str(folder), APPDATA=str(folder))
    return env


def remove(folder):
    """Removes a folder, with retries. Windows may keep the files of a process open for a moment
    after the process has ended."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(0.01)
    shutil.rmtree(folder)
