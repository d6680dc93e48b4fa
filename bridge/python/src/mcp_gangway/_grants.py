"""Grants: a token, and what its holder may do."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Optional

from ._data import ClientInfo, GrantInfo, Spawn
from ._errors import Reporter
from ._native import Native, c_string, encode_value

ChooseGrant = Callable[[ClientInfo], Optional[Mapping[str, Any]]]


class Grant:
    """A secret token together with what its holder may do. A grant lasts until it is revoked or the
    bridge closes."""

    def __init__(self, native: Native, data: Any) -> None:
        self._native = native
        self._last = GrantInfo._read(data)
        self.id = self._last.id

    @property
    def revoked(self) -> bool:
        """Whether the grant has ended."""
        return self._find() is None

    def info(self) -> GrantInfo:
        """Returns the grant's current state, or its last known state if it has ended."""
        self._last = self._find() or self._last
        return self._last

    def set_permission(self, permission: str) -> None:
        """Changes the mode to `observe`, `confirm` or `auto`, for each call that has not begun."""
        self._native.call_if_open("set_permission", self.id, c_string(str(permission)))
        self.info()

    def forget_approvals(self, tool: str | None = None, client: str | None = None) -> None:
        """Forgets the user's answers of `always`, so that the approver is asked again. Give `tool`
        or `client` to forget only the answers for that tool or that client."""
        # Apps connect this method to Qt signals, so it has to ignore whatever else a signal passes.
        names = (c_string(it if isinstance(it, str) else None) for it in (tool, client))
        self._native.call_if_open("forget_approval", self.id, *names)

    def cancel_calls(self) -> None:
        """Cancels all of this grant's calls. A call that has not begun never runs."""
        self._native.call_if_open("cancel_calls", self.id)

    def revoke(self) -> None:
        """Ends the grant: its token stops working, its connections close, and its waiting calls are
        refused."""
        self.info()
        self._native.call_if_open("revoke", self.id)

    def _find(self) -> GrantInfo | None:
        data = self._native.fetch_if_open("grant_info", self.id)
        return GrantInfo._read(data) if data else None


class ManagedGrant(Grant):
    """The grant of an agent that the app starts. Give that agent `spawn` as its MCP server."""

    def __init__(self, native: Native, made: Any) -> None:
        super().__init__(native, made["grant"])
        self.spawn = Spawn._read(made["spawn"])


def admit(native: Native, question: int, data: Any, choose: Any, reporter: Reporter) -> None:
    """Gives an external client the rights that the app's function chooses, or refuses it."""
    client = ClientInfo._read(data)
    try:
        with reporter.guard("GANGWAY_GRANT_FAILED", f"external_grant failed on {client.name!r}"):
            options = choose(client)
            if options is not None:
                native.call_if_open("admit", question, encode_value(options, "its answer"))
    finally:
        # Refuse the client, unless it was admitted above. Only the first answer counts.
        native.call_if_open("admit", question, None)
