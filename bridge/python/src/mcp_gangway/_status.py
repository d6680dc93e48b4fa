"""What the bridge says of itself. Each `since` is in seconds since 1970."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class ClientInfo:
    """What a client says of itself. Nothing verifies it."""

    name: str
    version: str


@dataclass
class GrantInfo:
    """A grant at one moment, without its token. `client` names the external client that owns it."""

    id: int
    kind: str
    permission: str
    allow_tools: list[str] | None
    context: Any
    client: str | None


@dataclass
class ConnectionInfo:
    """A connection at one moment. `client` is None until the client has given its name."""

    id: int
    grant: GrantInfo
    client: ClientInfo | None
    since: float


@dataclass
class CallInfo:
    """A tool call. It has a `state` while it is open, and the last three once it has finished."""

    call: int
    since: float
    connection: int
    grant: int
    client: ClientInfo | None
    tool: str
    state: str | None
    decision: str | None
    outcome: str | None
    duration: float | None


@dataclass
class Status:
    """The bridge at one moment. `external` is None while external access is off."""

    external: GrantInfo | None = None
    external_clients: list[GrantInfo] = field(default_factory=list)
    grants: list[GrantInfo] = field(default_factory=list)
    connections: list[ConnectionInfo] = field(default_factory=list)
    calls: list[CallInfo] = field(default_factory=list)
    revoked_clients: list[str] = field(default_factory=list)


@dataclass
class Event:
    """Something that happened. `name` says which of the other fields are set."""

    name: str
    connection: ConnectionInfo | None
    reason: str | None
    call: CallInfo | None
    on: bool | None
    lapsed: bool | None
    missed: int | None


def read_client(data: Any) -> ClientInfo | None:
    return ClientInfo(data["name"], data["version"]) if data else None


def read_grant(data: Any) -> GrantInfo:
    return GrantInfo(
        id=data["id"],
        kind=data["kind"],
        permission=data["permission"],
        allow_tools=data["allowTools"],
        context=data["context"],
        client=data.get("client"),
    )


def read_connection(data: Any) -> ConnectionInfo:
    grant, client = read_grant(data["grant"]), read_client(data["client"])
    return ConnectionInfo(data["id"], grant, client, data["since"] / 1000)


def read_call(data: Any) -> CallInfo:
    return CallInfo(
        call=data["call"],
        since=data["since"] / 1000,
        connection=data["connection"],
        grant=data["grant"],
        client=read_client(data["client"]),
        tool=data["tool"],
        state=data.get("state"),
        decision=data.get("decision"),
        outcome=data.get("outcome"),
        duration=data["durationMs"] / 1000 if "durationMs" in data else None,
    )


def read_status(data: Any) -> Status:
    return Status(
        external=read_grant(data["external"]) if data["external"] else None,
        external_clients=[read_grant(grant) for grant in data["externalClients"]],
        grants=[read_grant(grant) for grant in data["grants"]],
        connections=[read_connection(connection) for connection in data["connections"]],
        calls=[read_call(call) for call in data["calls"]],
        revoked_clients=data["revokedClients"],
    )


def read_event(data: Any) -> Event:
    connection = data.get("connection")
    return Event(
        name=data["event"],
        connection=read_connection(connection) if isinstance(connection, dict) else None,
        reason=data.get("reason"),
        call=read_call(data) if "call" in data else None,
        on=data.get("on"),
        lapsed=data.get("lapsed"),
        missed=data.get("missed"),
    )
