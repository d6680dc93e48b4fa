"""Sets up MCP clients for an app's settings screen."""

from __future__ import annotations

from ctypes import byref, c_void_p
from typing import Any, Sequence

from . import _native, _open
from ._data import ClientState, SetupResult
from ._files import Path, child_binary

_POLL_MS = 5


def install(
    app: str,
    *,
    clients: Sequence[str] | None = None,
    config: Path | None = None,
    home: Path | None = None,
    dry_run: bool = False,
    name: str | None = None,
    via: str | None = None,
    flags: Sequence[str] = (),
    refresh: bool = False,
    skill: bool = False,
) -> SetupResult:
    """Adds the app to the configs of the user's MCP clients.

    Call it while the bridge is open, so that the app's tools are saved and clients can list them
    while the app is closed.

    `flags` are added to the entry's `gangway connect` command. `refresh` updates only what is
    already installed, and adds no entry. `skill` adds an Agent Skill too, by which an agent uses
    the app from its shell.
    """
    return SetupResult._read(_run("install", **locals()))


def uninstall(
    app: str,
    *,
    clients: Sequence[str] | None = None,
    config: Path | None = None,
    home: Path | None = None,
    dry_run: bool = False,
    name: str | None = None,
    purge: bool = False,
) -> SetupResult:
    """Removes the app from the configs of the user's MCP clients.

    With `purge`, it also removes the app's files from the Gangway home. Close the bridge first.
    """
    return SetupResult._read(_run("uninstall", **locals()))


def client_states(
    app: str,
    *,
    clients: Sequence[str] | None = None,
    config: Path | None = None,
    home: Path | None = None,
    name: str | None = None,
    via: str | None = None,
    flags: Sequence[str] = (),
) -> list[ClientState]:
    """Reports for each MCP client whether its config has the app. It changes nothing."""
    states = _run("client_states", **locals())
    return [ClientState._read(state) for state in states]


def _run(command: str, app: str, **options: Any) -> Any:
    options.update(_native.SPELLING, child_binary=child_binary())
    for switch in options.keys() & {"dry_run", "refresh", "purge", "skill"}:
        options[switch] = bool(options[switch])
    # Encode strictly, so that a path that is not valid Unicode fails and does not become another
    # path.
    setup, encoded = c_void_p(), _native.encode_value(options, "options", errors="strict")
    _native.call(command, _native.c_string(str(app)), encoded, byref(setup))
    try:
        while True:
            result = _native.fetch("setup_result", setup, _POLL_MS)
            if result is not None:
                return result
            # The binary connects as a client to read the app's tools, and the app may have to admit
            # it.
            _open.let_decide()
    finally:
        _native.call("setup_free", setup)
