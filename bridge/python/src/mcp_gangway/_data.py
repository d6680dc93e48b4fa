"""What the bridge says of itself. Times are in seconds, and `since` counts from 1970.

Generated from the Rust source by .ci/generate; do not edit it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class ApprovalInfo:
    """An answer of "always": this client may run this tool without a prompt."""

    #: The tool's name.
    tool: str
    #: The client's name, which is empty if it gave none.
    client: str

    @staticmethod
    def _read(data: Any) -> ApprovalInfo:
        return ApprovalInfo(
            tool=data["tool"],
            client=data["client"],
        )


@dataclass(eq=False)
class Prompt:
    """A call that waits for the app's approval."""

    #: The call's id, as in its events.
    call: int
    #: When the call arrived.
    since: float
    #: The id of the connection that the call came on.
    connection: int
    #: The name and version that the client gives for itself. Nothing verifies them.
    client: ClientInfo | None
    #: The grant that the client holds.
    grant: GrantInfo
    #: The tool's name.
    tool: str
    #: The tool's title for people, if the app has given it one.
    title: str | None
    #: The tool's annotations as the app lists them, such as `destructiveHint`.
    annotations: dict[str, Any]
    #: The call's arguments, or an empty object if it has none. They have not been checked against
    #: the tool's schema yet. A call whose arguments have more than 100,000 JSON values is refused
    #: without a prompt.
    arguments: Any

    @staticmethod
    def _read(data: Any) -> Prompt:
        return Prompt(
            call=data["call"],
            since=data["since"] / 1000,
            connection=data["connection"],
            client=None if data.get("client") is None else ClientInfo._read(data["client"]),
            grant=GrantInfo._read(data["grant"]),
            tool=data["tool"],
            title=data.get("title"),
            annotations=data["annotations"],
            arguments=data["arguments"],
        )


@dataclass
class CallInfo:
    """A tool call that has not ended."""

    #: The call's id, which is unique within the bridge.
    call: int
    #: When the call arrived.
    since: float
    #: The id of the call's connection, or 0 if the client was turned away before it had one.
    connection: int
    #: The id of the grant under which the call was made.
    grant: int
    #: The name and version that the client gives for itself.
    client: ClientInfo | None
    #: The tool's name.
    tool: str
    #: Whether the call is waiting or running.
    state: str | None
    #: Whether the bridge let the call run, and on what grounds.
    decision: str | None
    #: How the call ended.
    outcome: str | None
    #: The time from the call's arrival to its end, including any wait for approval.
    duration: float | None

    @staticmethod
    def _read(data: Any) -> CallInfo:
        return CallInfo(
            call=data["call"],
            since=data["since"] / 1000,
            connection=data["connection"],
            grant=data["grant"],
            client=None if data.get("client") is None else ClientInfo._read(data["client"]),
            tool=data["tool"],
            state=data.get("state"),
            decision=data.get("decision"),
            outcome=data.get("outcome"),
            duration=None if data.get("durationMs") is None else data["durationMs"] / 1000,
        )


@dataclass
class ClientInfo:
    """The name and version that an MCP client gives for itself. Nothing verifies them, so they
    tell only honest clients apart."""

    #: The client's name.
    name: str
    #: The client's version.
    version: str

    @staticmethod
    def _read(data: Any) -> ClientInfo:
        return ClientInfo(
            name=data["name"],
            version=data["version"],
        )


@dataclass
class ClientState:
    """The state of the app's entry in one client's config."""

    #: The client's name, as the option `clients` takes it.
    client: str
    title: str
    #: Whether the client was found on this computer.
    detected: bool
    #: The path of the config file. There is none if the state is `unknown`.
    config: str | None
    #: The state of the app's entry. `outdated` means that it has another path, home or flag than
    #: was asked for, or a missing or older copy of `gangway`, which `install` mends. `foreign`
    #: means that an entry of this name runs something else. `broken` means that the file cannot be
    #: read or parsed. `unknown` means that Gangway does not edit this client's config, or a file
    #: of this format. One of ["absent", "installed", "outdated", "foreign", "broken", "unknown"].
    state: str
    #: What went wrong, with the file, the place in it, the cause and the remedy.
    error: str | None
    #: The text to paste, for a client whose file is YAML.
    snippet: str | None
    #: What may keep the client from using the entry, one matter a line.
    warning: str | None

    @staticmethod
    def _read(data: Any) -> ClientState:
        return ClientState(
            client=data["client"],
            title=data["title"],
            detected=data["detected"],
            config=data.get("config"),
            state=data["state"],
            error=data.get("error"),
            snippet=data.get("snippet"),
            warning=data.get("warning"),
        )


@dataclass
class ConnectionInfo:
    """A snapshot of a connection."""

    #: The connection's id, which is unique within the bridge.
    id: int
    #: The grant under which the client connected.
    grant: GrantInfo
    #: The client, once it has given its name.
    client: ClientInfo | None
    #: When the client connected.
    since: float

    @staticmethod
    def _read(data: Any) -> ConnectionInfo:
        return ConnectionInfo(
            id=data["id"],
            grant=GrantInfo._read(data["grant"]),
            client=None if data.get("client") is None else ClientInfo._read(data["client"]),
            since=data["since"] / 1000,
        )


@dataclass
class GrantInfo:
    """A snapshot of a grant, without its token."""

    #: The grant's id, which is unique within the bridge.
    id: int
    #: Whether the grant is for the app's own agent (`managed`) or for clients that the app did not
    #: start (`external`). One of ["managed", "external"].
    kind: str
    #: The permission mode.
    permission: str
    #: The patterns of the grant's allow-list, if it has one.
    allow_tools: list[str] | None
    #: The value that the app attached to the grant as its context.
    context: Any
    #: The approver's answers of "always" that hold under this grant.
    approvals: list[ApprovalInfo]
    #: The name of the external client, if this is one client's own grant.
    client: str | None

    @staticmethod
    def _read(data: Any) -> GrantInfo:
        return GrantInfo(
            id=data["id"],
            kind=data["kind"],
            permission=data["permission"],
            allow_tools=data.get("allowTools"),
            context=data["context"],
            approvals=[ApprovalInfo._read(it) for it in data["approvals"]],
            client=data.get("client"),
        )


@dataclass
class SetupResult:
    """What `install` or `uninstall` has done."""

    #: True if no client and no skill has an `error`. One client's failure does not stop the
    #: others.
    ok: bool
    #: The `command`, `args` and `env` of the app's entry, to paste into any other client's config.
    entry: dict[str, Any]
    clients: list[ClientChange]
    #: Whether the app's tools are saved, so that clients can list them while it is closed.
    catalog: bool
    #: Why the app's tools could not be listed through the command of `via`.
    warning: str | None
    #: The paths that `purge` removed.
    purged: list[str]
    #: The app's skills that were added, updated, removed or left alone.
    skills: list[SkillChange]

    @staticmethod
    def _read(data: Any) -> SetupResult:
        return SetupResult(
            ok=data["ok"],
            entry=data["entry"],
            clients=[ClientChange._read(it) for it in data["clients"]],
            catalog=data["catalog"],
            warning=data.get("warning"),
            purged=data["purged"],
            skills=[SkillChange._read(it) for it in data["skills"]],
        )


@dataclass
class SkillChange:
    """What happened to the app's skill in one folder. Several clients may read that folder."""

    #: The path of `SKILL.md`.
    path: str
    #: The selected clients that read skills from this folder.
    clients: list[str]
    #: The skill's state before the change. `foreign` means that another skill has this name, and
    #: `broken` that the file cannot be read. One of ["absent", "installed", "outdated", "foreign",
    #: "broken"].
    state: str
    #: One of ["none", "add", "update", "remove"].
    action: str
    #: Why the skill could not be changed, with the file, the cause and the remedy.
    error: str | None
    #: Why the skill was left as it is, such as that the user has edited it.
    warning: str | None
    #: Text for the user: for each client whose sandbox blocks the skill's commands, the rule that
    #: would allow them.
    rules: list[str]

    @staticmethod
    def _read(data: Any) -> SkillChange:
        return SkillChange(
            path=data["path"],
            clients=data["clients"],
            state=data["state"],
            action=data["action"],
            error=data.get("error"),
            warning=data.get("warning"),
            rules=data["rules"],
        )


@dataclass
class Spawn:
    """The command, arguments and environment by which the app's own agent connects, in the form
    that MCP clients take for a stdio server. `env` holds the grant's secret token. The token is
    hidden when the value is printed, but not when the value is turned into JSON."""

    #: The `gangway` binary.
    command: str
    #: The arguments for the binary.
    args: list[str]
    #: The variables to add to the binary's environment.
    env: dict[str, str] = field(repr=False)

    @staticmethod
    def _read(data: Any) -> Spawn:
        return Spawn(
            command=data["command"],
            args=data["args"],
            env=data["env"],
        )


@dataclass
class Status:
    """A snapshot of the bridge's grants, connections and calls, as a settings screen would show
    them."""

    #: The external grant, while external access is on.
    external: GrantInfo | None = None
    #: Each external client's own grant, oldest first. This is empty unless the app chooses a grant
    #: for each client by its name.
    external_clients: list[GrantInfo] = field(default_factory=list)
    #: The names of the external clients whose own grant was revoked, and that stay refused.
    revoked_clients: list[str] = field(default_factory=list)
    #: The grants that the app has made for its own agents, oldest first.
    grants: list[GrantInfo] = field(default_factory=list)
    #: The open connections, oldest first.
    connections: list[ConnectionInfo] = field(default_factory=list)
    #: The calls that wait or run, oldest first.
    calls: list[CallInfo] = field(default_factory=list)
    #: Why the rights file cannot be read or saved, if it cannot.
    rights_error: str | None = None

    @staticmethod
    def _read(data: Any) -> Status:
        return Status(
            external=None if data.get("external") is None else GrantInfo._read(data["external"]),
            external_clients=[GrantInfo._read(it) for it in data["externalClients"]],
            revoked_clients=data["revokedClients"],
            grants=[GrantInfo._read(it) for it in data["grants"]],
            connections=[ConnectionInfo._read(it) for it in data["connections"]],
            calls=[CallInfo._read(it) for it in data["calls"]],
            rights_error=data.get("rightsError"),
        )


@dataclass
class Withdrawal:
    """Why an approval prompt no longer needs an answer. `why` is a word for programs, and
    `message` is a clause for people."""

    #: Why a request for approval was withdrawn before the approver answered. One of ["timed_out",
    #: "cancelled", "stopped", "disconnected", "revoked", "closed", "failed", "workspace_closed"].
    why: str
    message: str

    @staticmethod
    def _read(data: Any) -> Withdrawal:
        return Withdrawal(
            why=data["why"],
            message=data["message"],
        )


@dataclass
class Event:
    """Something that happened on the bridge. No event holds a token or a call's arguments."""

    name: str
    #: The connection as it last was.
    connection: ConnectionInfo | None
    #: Why the connection ended, in words for a person.
    reason: str | None
    #: Whether external access is on now.
    on: bool | None
    #: Whether external access went off by itself, because its idle timeout had passed.
    lapsed: bool | None
    #: How many events were dropped.
    missed: int | None
    #: A message that names the file and says what is wrong.
    message: str | None
    #: The call, for an event of one.
    call: CallInfo | None

    @staticmethod
    def _read(data: Any) -> Event:
        return Event(
            name=data["event"],
            connection=None
            if "call" in data
            else (
                None if data.get("connection") is None else ConnectionInfo._read(data["connection"])
            ),
            reason=data.get("reason"),
            on=data.get("on"),
            lapsed=data.get("lapsed"),
            missed=data.get("missed"),
            message=data.get("message"),
            call=CallInfo._read(data) if "call" in data else None,
        )


@dataclass
class ClientChange(ClientState):
    """What happened to one client's config. `state` is the state before the change."""

    #: The client's name, as the option `clients` takes it.
    client: str
    title: str
    #: Whether the client was found on this computer.
    detected: bool
    #: The path of the config file. There is none if the state is `unknown`.
    config: str | None
    #: The state of the app's entry. `outdated` means that it has another path, home or flag than
    #: was asked for, or a missing or older copy of `gangway`, which `install` mends. `foreign`
    #: means that an entry of this name runs something else. `broken` means that the file cannot be
    #: read or parsed. `unknown` means that Gangway does not edit this client's config, or a file
    #: of this format. One of ["absent", "installed", "outdated", "foreign", "broken", "unknown"].
    state: str
    #: What went wrong, with the file, the place in it, the cause and the remedy.
    error: str | None
    #: One of ["none", "add", "update", "remove"].
    action: str
    #: The path of the backup of the config's old content.
    backup: str | None
    #: In a dry run, the change as a unified diff.
    diff: str | None
    #: The text to paste, for a client whose file is YAML.
    snippet: str | None
    #: What may keep the client from using the entry, one matter a line.
    warning: str | None

    @staticmethod
    def _read(data: Any) -> ClientChange:
        return ClientChange(
            client=data["client"],
            title=data["title"],
            detected=data["detected"],
            config=data.get("config"),
            state=data["state"],
            error=data.get("error"),
            action=data["action"],
            backup=data.get("backup"),
            diff=data.get("diff"),
            snippet=data.get("snippet"),
            warning=data.get("warning"),
        )
