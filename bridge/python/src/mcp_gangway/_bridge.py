"""The app's handle on a bridge."""

from __future__ import annotations

import functools
import json
import math
import time
from typing import TYPE_CHECKING, Any, Callable, Coroutine, Iterable, Mapping, NoReturn

from . import _abi, _native, _open
from ._calls import Call
from ._context import Context, get_context
from ._declarations import Declarations
from ._deferred import Deferred
from ._errors import GangwayError, Reporter, check_callable, invalid
from ._files import Path
from ._files import child_binary as packaged_binary
from ._lifespan import Lifespan
from ._listeners import Listener, Listeners
from ._moved import check_server_options, names_of
from ._native import Native, c_string, encode_value
from ._questions import Questions
from ._runner import Runner
from ._tasks import Tasks

if TYPE_CHECKING:
    from ._approvals import Approvals, Approver
    from ._data import GrantInfo, Status
    from ._grants import ChooseGrant, Grant, ManagedGrant
    from ._sdk import Sessions

# After this many seconds a poll takes no further notice, so that a flood leaves the window alive.
_TURN = 0.02

# Waiting calls go before the steps of generators, but for no more than this many seconds on end.
_PRECEDENCE = 1.0

# A wait is cut into pieces of this many seconds, between which Python sees Ctrl-C.
_PIECE = 0.1


class Bridge(Declarations):
    """An MCP server in this app. It calls the app's code only from `poll`. Times are in seconds.

    Args:
        app: The name that clients connect to: 1 to 64 of `a-z 0-9 . _ -`.
        approval_timeout: How long a call waits for approval before it is denied. The default is 55
            s, or ten minutes once the call has become a job.
        approve: Decides on writes in the `confirm` mode, and makes that mode the default.
        child_binary: The `gangway` binary that managed children run. The default is the packaged
            one.
        external_access: Whether external access starts switched on, as it does by default.
        external_grant: The rights and context of external clients. Or a function that is asked once
            for each client's name, and returns those or refuses the client.
        external_idle_timeout: Switches external access off once no external client has used it for
            this long.
        history_file: A file that gets one line of JSON for each call, with its arguments and
            without its result.
        home: The Gangway home, in place of `$GANGWAY_HOME` or `~/.gangway`.
        instance: Names this instance, for an app that can be open more than once. The default is
            `default`. `auto` takes that if it is free, and otherwise the next free one of `2`, `3`
            and so on.
        instructions: What the server of declared tools tells a model about its use.
        launch: The command by which `gangway connect --launch` starts this instance.
        max_message: The limit of a message in bytes. The default is about 10 MiB in, 64 MiB out.
        question_timeout: How long a declared tool's question waits for the client's answer. The
            default is ten minutes.
        queue_timeout: How long a call of a declared tool waits for the app before it is refused.
            The default is 30 s.
        rights_file: A file that keeps the user's decisions across restarts: the switch for external
            access, and each external client's mode, revocation and answers of "always". Instances
            may share it.
        title: What messages call the app. The default is `app`.
        version: The version that the server of declared tools gives. The default is "0".
        workspaces: The folders that this instance has open. A client that starts inside one chooses
            it.
        on_error: Hears of each failure of the app's callbacks. The default logs it.
        name: The same as `app`, as the SDK calls it. For either, any other name, such as
            "My Studio", is the title, and clients connect to `my-studio`.
        tools: Functions to make tools of.
        lifespan: Takes the bridge, and returns a context manager, async or not. The first poll
            after `open` enters that, and `close` leaves it. It yields `Context.lifespan_context`.
    """

    def __init__(
        self,
        app: str | None = None,
        instructions: str | None = None,
        *,
        name: str | None = None,
        tools: Iterable[Callable[..., Any]] | None = None,
        title: str | None = None,
        version: str | None = None,
        approve: Approver | None = None,
        approval_timeout: float | None = None,
        queue_timeout: float | None = None,
        question_timeout: float | None = None,
        external_access: bool | None = None,
        external_grant: Mapping[str, Any] | ChooseGrant | None = None,
        external_idle_timeout: float | None = None,
        instance: str | None = None,
        workspaces: Iterable[Path] | None = None,
        launch: Mapping[str, Any] | None = None,
        rights_file: Path | None = None,
        history_file: Path | None = None,
        max_message: int | None = None,
        home: Path | None = None,
        child_binary: Path | None = None,
        on_error: Callable[[GangwayError], object] | None = None,
        lifespan: Callable[[Any], Any] | None = None,
        **others: Any,
    ) -> None:
        options = dict(locals())
        check_server_options(options.pop("others"))
        options.update(names_of(app, options.pop("name"), title))
        self.name: str = app or name or ""
        self.instructions = instructions
        del options["tools"]
        for own in ("self", "on_error", "lifespan", "__class__"):
            options.pop(own, None)
        for option, callback in (
            ("approve", approve),
            ("on_error", on_error),
            ("lifespan", lifespan),
        ):
            if callback is not None:
                check_callable(callback, option)
        if isinstance(external_grant, bool):
            raise invalid("external_grant must be a dict of options or a function")
        options.update(
            _native.SPELLING,
            approve=approve is not None,
            external_grant=callable(external_grant) or external_grant,
            child_binary=child_binary or packaged_binary(),
        )
        self._native = Native(encode_value(options, "options"))
        super().__init__(self._native)
        self._choose = external_grant
        self._reporter = Reporter(on_error)
        self._approve = approve
        # Present from the first prompt on.
        self._approvals: Approvals | None = None
        self._listeners = Listeners(self._native, self._reporter)
        self._questions = Questions(self._native)
        self._tasks = Tasks(self._native)
        self._deferred = Deferred(self._tasks)
        self._runner = Runner(self._tasks, self._questions.end)
        self._make_lifespan = lifespan
        self._lifespan: Lifespan | None = None
        # When the current poll's time is up, and when a poll last came to the generators.
        self._deadline = self._stepped_at = 0.0
        self._is_polling = False
        self._declared_at_take = 0
        # The options of a close that waits for a tool to return.
        self._pending_close: bytes | None = None
        self._opens_again = False
        # Present while `serve` serves.
        self._sessions: Sessions | None = None
        for function in tools or ():
            self.tool(function)

    def __class_getitem__(cls, _: object) -> type[Bridge]:
        """The SDK's `MCPServer[State]` says nothing that is needed here."""
        return cls

    def open(self) -> None:
        """Opens a loopback port and publishes the record. If the instance is already running, it
        waits up to 3 s for that one to quit."""
        if self._runner.is_running and self._pending_close:
            self._opens_again = True
        else:
            self._start("open")

    def close(self, *, back_in: float | None = None) -> None:
        """Says goodbye to each client. With `back_in`, their calls wait that long for a restart.
        In a tool, it takes effect once that function returns, as does an `open` after it."""
        options = encode_value({"back_in": back_in}, "back_in")
        if self._runner.is_running:
            # A bridge that is not open only checks the options, so a wrong one is raised here.
            Native(encode_value({"app": "", **_native.SPELLING}, "options")).call("close", options)
        self._pending_close = options
        self._opens_again = False
        if not self._runner.is_running:
            self._finish_close()

    def __enter__(self) -> Bridge:  # noqa: PYI034
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def serve(self, server: Any) -> Coroutine[Any, Any, None]:
        """Opens the bridge for a server of the official SDK or FastMCP, or a function that makes
        one for each connection. The server's plain functions run on this thread too.

        In an event loop, await this. It then polls by itself, and closes the bridge when it is
        cancelled. An app that has no loop calls this, and then `poll` as usual."""
        import asyncio

        from ._sdk import Sessions

        def begin() -> Sessions:
            sessions = Sessions(self._native, server, self._reporter)
            self._start("open_raw")
            self._sessions = sessions
            return sessions

        async def run(begun: Sessions | None) -> None:
            sessions = begun or begin()
            try:
                await sessions.run(self.poll)
            finally:
                if self._sessions is sessions:
                    self.close()

        if asyncio._get_running_loop():
            return run(None)
        # This may still be the argument of `asyncio.run`. If a poll comes first, it was not.
        sessions = begin()
        sessions.unawaited = run(sessions)
        return sessions.unawaited

    def poll(self, timeout: float | None = 0) -> int:
        """Runs waiting calls, approvals and events on this thread, and returns how many. If there
        is none, it waits up to `timeout` for one. Inside a nested event loop it starts no tool."""
        done = self._drain()
        if done or timeout == 0:
            return done
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        was_open = self.is_open
        while not done and self.is_open == was_open and time.monotonic() < deadline:
            self._native.wait(max(1, math.ceil(min(deadline - time.monotonic(), _PIECE) * 1000)))
            done = self._drain()
        return done

    async def poll_forever(self) -> NoReturn:
        """Polls from the running asyncio loop whenever there is work, until it is cancelled.
        It neither opens nor closes the bridge."""
        from ._polling import poll_forever

        await poll_forever(self._native, self.poll)

    def fileno(self) -> int:
        """A socket that is readable while `poll` may have work. It outlasts `close`."""
        return self._native.fileno()

    @property
    def is_open(self) -> bool:
        return self._native in _open.OPEN

    @property
    def port(self) -> int:
        return int(self._native.fetch("address")["port"])

    @property
    def instance(self) -> str:
        """This instance's name, which for `auto` is the one that it has taken."""
        return str(self._native.fetch("address")["instance"])

    @property
    def discovery_path(self) -> str:
        """Where the discovery record is while external access is on."""
        return str(self._native.fetch("address")["discoveryPath"])

    def status(self) -> Status:
        """Who is connected, under which grant, and which calls are open."""
        from ._data import Status

        data = self._native.fetch_if_open("status")
        return Status._read(data) if data else Status()

    def on(self, name: str, listener: Listener) -> None:
        """Listens for `connected`, `identified`, `disconnected`, `call_started`, `call_finished`,
        `external_access`, `file_failed` or `lagged`.
        An event of a call has its fields in `event.call`."""
        self._listeners.add(name, listener)

    def off(self, name: str, listener: Listener) -> None:
        self._listeners.remove(name, listener)

    def grant(
        self,
        *,
        permission: str | None = None,
        allow_tools: Iterable[str] | None = None,
        context: Any = None,
        detach_after: float | None = None,
    ) -> ManagedGrant:
        """Makes a grant for a managed child.

        Only tools that match a pattern (`*`, `?`) of `allow_tools` are listed and run. A pattern
        that starts with `!` excludes the tools that it matches, in upper or lower case, wherever
        it stands. A list that has only exclusions allows every other tool, and an empty one none.

        The child makes a job of a call that takes longer than `detach_after` seconds. The default
        is 45, and 0 turns jobs off.
        """
        options = {name: value for name, value in locals().items() if name != "self"}
        from ._grants import ManagedGrant

        made = self._native.fetch("grant", encode_value(options, "options"))
        return ManagedGrant(self._native, made)

    def external_grant(self, client: str | None = None) -> Grant | None:
        """The grant of external clients, or of the one with this name, if there is one."""
        from ._grants import Grant

        data = self._native.fetch_if_open("external_grant", c_string(client))
        return Grant(self._native, data) if data else None

    def forget_client(self, name: str) -> None:
        """Has `external_grant` asked again about this client. That lets a revoked one come back."""
        if not isinstance(name, str):
            raise invalid("forget_client takes the name of a client")
        self._native.call("forget_client", c_string(name))

    def cancel_calls(self, grant: Grant | GrantInfo | int) -> None:
        """Cancels the calls of a grant, or of the one with this id."""
        from ._data import GrantInfo
        from ._grants import Grant

        if isinstance(grant, Grant):
            grant.cancel_calls()
        elif isinstance(grant, (GrantInfo, int)):
            self._native.call_if_open("cancel_calls", getattr(grant, "id", grant))
        else:
            raise invalid("cancel_calls takes a grant, or the id of one")

    def set_external_access(self, on: bool) -> None:
        """Off removes the record and closes external connections. After on, they come back."""
        if not isinstance(on, bool):
            raise invalid("set_external_access takes True or False")
        self._native.call("set_external_access", on)

    def set_workspaces(self, folders: Iterable[Path]) -> None:
        """Replaces the open folders. A client's calls are refused while its own is closed."""
        self._native.call("set_workspaces", encode_value(folders, "workspaces"))

    def set_busy(self, reason: str | None) -> None:
        """Says why the app takes no calls, as in "a dialog is open", or with None that it does."""
        if not (reason is None or isinstance(reason, str)):
            raise invalid("set_busy takes a string or None")
        self._native.call_if_open("set_busy", c_string(reason))

    get_context = staticmethod(get_context)

    def resource_updated(self, uri: str) -> None:
        """Tells the clients that have subscribed to this resource that its content has changed."""
        if not isinstance(uri, str):
            raise invalid("resource_updated takes the URI of a resource")
        self._native.call_if_open("resource_updated", c_string(uri))

    def _start(self, function: str) -> None:
        self._finish_close()
        self._native.call(function)
        self._sessions = None
        _open.add(self._native, self._decide)
        if self._make_lifespan:
            make = functools.partial(self._make_lifespan, self)
            self._lifespan = Lifespan(make, self._native, self._reporter)

    def _finish_close(self) -> None:
        options, self._pending_close = self._pending_close, None
        opens_again, self._opens_again = self._opens_again, False
        if options is not None and self.is_open:
            self._native.call("close", options)
            del _open.OPEN[self._native]
            if self._approvals:
                self._approvals.close()
            if self._lifespan:
                self._lifespan.end()
            self._deferred.close()
            if self._sessions:
                self._sessions.end()
            self._runner.close(self._lifespan and self._lifespan.task)
            self._questions.end()
            # Whoever waits on the socket has to see the end.
            self._native.call_if_open("wake")
        if opens_again:
            self._start("open")

    def _decide(self) -> None:
        """Takes all notices but requests, outside a poll."""
        self._take_notices(False, time.monotonic() + _TURN)
        self._native.call_if_open("wake")

    def _drain(self) -> int:
        deadline = time.monotonic() + _TURN
        if self._is_polling:
            return self._take_notices(False, deadline)
        try:
            self._is_polling = True
            self._deadline = deadline
            return self._work()
        except BaseException:
            self._native.call_if_open("wake")
            raise
        finally:
            self._is_polling = False
            if self._pending_close is not None:
                self._finish_close()
            if self.is_open and (self._runner.stepping or self._tasks.is_due):
                self._native.call_if_open("wake")

    def _work(self) -> int:
        """One poll's work: the calls that wait, and then the functions that can go on."""
        if not self.is_open:
            return self._take_notices(True, self._deadline)
        if self._lifespan:
            self._lifespan.begin(self._tasks)
        if self._sessions:
            self._sessions.before_poll(self._tasks)
        stepping = self._runner.stepping
        done = self._take_notices(True, self._deadline)
        now = time.monotonic()
        done += self._runner.turn(self._deadline)
        if not stepping:
            self._stepped_at = now
        elif now <= self._deadline or now - self._stepped_at > _PRECEDENCE:
            done += self._runner.step(stepping, self._deadline)
            self._stepped_at = time.monotonic()
        self._deferred.watch()
        return done

    def _take_notices(self, takes_requests: bool, deadline: float) -> int:
        done = 0
        while True:
            self._declared_at_take = self._declared
            must_wait = self._pending_close or self._lifespan and self._lifespan.is_entering
            count = self._native.take(takes_requests and not must_wait, self._on_notice)
            if count is None:
                return done
            done += count
            if time.monotonic() > deadline:
                # A nested poll may have left the socket unreadable with requests waiting.
                self._native.call_if_open("wake")
                return done

    def _on_notice(self, name: bytes, number: int, text: bytes) -> int:
        """Returns how many things it stood for."""
        if name in _native.REQUESTS:
            self._on_request(_native.REQUESTS[name], number, json.loads(text))
        elif name == b"events":
            events = json.loads(text)
            for event in events:
                self._listeners.emit(event)
            return len(events)
        elif name == b"cancelled":
            self._runner.cancel(number)
            self._questions.end(number)
        elif name == b"responses":
            self._questions.on_responses(number, json.loads(text))
            # No other request comes between the check of a round's rights and the function.
            self._tasks.on_ready()
            self._runner.turn(self._deadline)
        elif name == b"ready":
            self._tasks.on_ready()
            return 0
        elif name == b"ask":
            self._prompts().ask(number, json.loads(text))
        elif name == b"withdraw":
            self._prompts().withdraw(number, **json.loads(text))
        elif name == b"client":
            from ._grants import admit

            admit(self._native, number, json.loads(text), self._choose, self._reporter)
        elif self._sessions:
            self._sessions.on_notice(name, number, text)
        return 1

    def _prompts(self) -> Approvals:
        if self._approvals is None:
            from ._approvals import Approvals

            self._approvals = Approvals(self._native, self._approve, self._reporter)
        return self._approvals

    def _on_request(self, kind: int, request: int, data: Any) -> None:
        call = Call(self._native, request, data, takes_bytes=kind == _abi.RESOURCES)
        call._on_defer = self._deferred.add
        is_template = data.get("uri", call.name) != call.name
        kind = _abi.TEMPLATES if is_template else kind
        handler = self._handler(kind, call.name, self._declared_at_take)
        if handler is None:
            call.fail(f"{call.name} was removed or replaced before it ran.")
        elif self._lifespan and self._lifespan.failure:
            call.fail(f"{call.name} did not run, since {self._lifespan.failure}")
        else:
            arguments, context = data.pop("arguments"), Context(self, call, data)
            run = functools.partial(handler.run, call, arguments, context)
            self._runner.start(context, run, self._deadline)
