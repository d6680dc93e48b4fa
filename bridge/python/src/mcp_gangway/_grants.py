"""Grants: a token, and what its holder may do."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Optional

from ._errors import Reporter, invalid
from ._native import Native, c_string
from ._opening import Opening
from ._options import encode_options, python_names
from ._status import ClientInfo, GrantInfo

ChooseGrant = Callable[[ClientInfo], Optional[Mapping[str, Any]]]


@dataclass
class Spawn:
    """A managed child, as MCP clients take a stdio server. `env` holds the grant's token."""

    command: str
    args: list[str]
    env: dict[str, str] = field(repr=False)


class Grant:
    """It lasts until it is revoked or the bridge closes."""

    def __init__(self, opening: Opening, info: GrantInfo) -> None:
        self.id = info.id
        self._opening = opening
        self._last = info

    @property
    def revoked(self) -> bool:
        """Whether it has ended."""
        return self._find() is None

    def info(self) -> GrantInfo:
        """The grant as it is now, or as it was last seen."""
        self._last = self._find() or self._last
        return self._last

    def set_permission(self, permission: str) -> None:
        """Changes the mode to `observe`, `confirm` or `auto`, for each call that has not begun."""
        self._opening.call_if_open("set_permission", self.id, c_string(str(permission)))

    def forget_approvals(self) -> None:
        """Forgets each answer of `always`."""
        self._opening.call_if_open("forget_approvals", self.id)

    def cancel_calls(self) -> None:
        """Cancels its calls. One that has not begun never runs."""
        self._opening.call_if_open("cancel_calls", self.id)

    def revoke(self) -> None:
        """Closes its connections and refuses its waiting calls. Its token stops working."""
        self._opening.call_if_open("revoke", self.id)

    def _find(self) -> GrantInfo | None:
        status = self._opening.status()
        grants = [status.external, *status.external_clients, *status.grants]
        return next((grant for grant in grants if grant and grant.id == self.id), None)


class ManagedGrant(Grant):
    """The grant of an agent that the app starts. Give that agent `spawn` as its MCP server."""

    def __init__(self, opening: Opening, info: GrantInfo, spawn: Spawn) -> None:
        super().__init__(opening, info)
        self.spawn = spawn


def admit(native: Native, question: int, data: Any, choose: Any, reporter: Reporter) -> None:
    """Gives an external client the rights that the app's function chooses, or refuses it."""
    client = ClientInfo(data["name"], data["version"])
    try:
        with reporter.guard("GANGWAY_GRANT_FAILED", f"external_grant failed on {client.name!r}"):
            options = choose(client)
            if isinstance(options, Mapping):
                with python_names():
                    native.call_if_open("admit", question, encode_options(options))
            elif options is not None:
                raise invalid("it must return a dict of options, or None")
    finally:
        # Only the first answer counts.
        native.call_if_open("admit", question, None)
