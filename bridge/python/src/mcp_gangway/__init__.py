"""Gives a desktop app an MCP server whose tools run on the app's own thread.

bridge = Bridge("studio", title="Studio")

@bridge.tool(read_only=True)
def find(name: str, limit: int = 10) -> list:
    '''Finds objects by name.'''

bridge.open()
bridge.poll()  # from the app's timer
"""

from typing import TYPE_CHECKING

# Every import within the package is relative, so that an add-on can hold a copy of this folder.
from ._bridge import Bridge
from ._calls import Call
from ._content import Audio, File, Image, Result, ToolError
from ._context import Context, get_context
from ._errors import GangwayError
from ._files import child_binary

if TYPE_CHECKING:
    from ._approvals import ApprovalRequest
    from ._data import (
        ApprovalInfo,
        CallInfo,
        ClientChange,
        ClientInfo,
        ClientState,
        ConnectionInfo,
        Event,
        GrantInfo,
        SetupResult,
        SkillChange,
        Spawn,
        Status,
        Withdrawal,
    )
    from ._grants import Grant, ManagedGrant
    from ._setup import client_states, install, uninstall
else:
    # The modules `_approvals`, `_grants`, `_setup` and `_data` need dataclasses, which are slow to
    # make, and an app can open a bridge without them. So they are imported on first use, here and
    # in the other modules.
    def __getattr__(name):
        if name in __all__:
            from . import _approvals, _data, _grants, _setup

            for module in (_approvals, _grants, _setup, _data):
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "ApprovalInfo",
    "ApprovalRequest",
    "Audio",
    "Bridge",
    "Call",
    "CallInfo",
    "ClientChange",
    "ClientInfo",
    "ClientState",
    "ConnectionInfo",
    "Context",
    "Event",
    "File",
    "GangwayError",
    "Grant",
    "GrantInfo",
    "Image",
    "ManagedGrant",
    "Result",
    "SetupResult",
    "SkillChange",
    "Spawn",
    "Status",
    "ToolError",
    "Withdrawal",
    "child_binary",
    "client_states",
    "get_context",
    "install",
    "uninstall",
]
