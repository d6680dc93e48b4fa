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

# After this many seconds a poll takes no further notice, so that a flood of calls does not freeze
# the app's window.
_TURN = 0.02

# Waiting calls go before the steps of generators, but for no more than this many seconds on end.
_PRECEDENCE = 1.0

# A wait is cut into pieces of this many seconds, between which Python sees Ctrl-C.
_PIECE = 0.1


class Bridge(Declarations):
    """An MCP server inside this app, to which MCP clients connect.

    Declare tools with `tool`, call `open`, and then call `poll` from the app's timer or event loop.
    The bridge runs the app's code only from `poll`. All times are in seconds.

    Args:
        app: The name that clients connect to: 1 to 64 of `a-z 0-9 . _ -`.
        approval_timeout: How long a call waits for approval before it is denied. The default is 55
            s, or ten minutes once the call has become a job, which means that the client was told
            that it is still running.
        approve: Asks the user to approve each call that may change something, in the `confirm`
            mode. With this option, `confirm` becomes the default mode.
        child_binary: The `gangway` binary through which the app's own agent connects. The default
            is the one that comes with the package.
        external_access: Whether external clients, which are those that the app did not start, may
            connect from the beginning. By default they may.
        external_grant: The rights and context of external clients. Or a function that is called
            once for each client's name, and returns that client's rights and context, or refuses
            the client.
        external_idle_timeout: Switches external access off once no external client has used it for
            this long.
        history_file: A file that gets one line of JSON for each call, with its arguments and
            without its result.
        home: The folder in which apps and clients find each other. The default is `$GANGWAY_HOME`,
            or else `~/.gangway`.
        instance: The name of this instance, for an app that can be open more than once. The default
            is `default`. `auto` takes the first free name of `default`, `2`, `3` and so on.
        instructions: Text that tells a model how to use the tools that the app has declared.
        launch: The command by which `gangway connect --launch` starts this instance.
        max_message: The size limit of one message, in bytes. The default is about 10 MiB for
            messages to the app, and 64 MiB for messages from it.
        question_timeout: How long a declared tool's question waits for the client's answer. The
            default is ten minutes.
        queue_timeout: How long a call of a declared tool waits for the app to take it. After that
            the call is refused, and never runs. The default is 30 s.
        rights_file: A file that keeps the user's decisions across restarts: whether external access
            is on, and each external client's mode, revocation and answers of "always". Several
            instances may share the file.
        title: The name for the app in messages to the user and the model. The default is the value
            of `app`.
        version: The version that an app which declares its tools reports to clients. The default is
            "0".
        workspaces: The folders that this instance has open. A client that works in one of them
            connects to this instance.
        on_error: Called with each failure of the app's callbacks. The default logs the failure.
        name: Another spelling of `app`, as in the official SDK. With either spelling, a name such
            as "My Studio" becomes the title, and clients connect to `my-studio`.
        tools: Functions to make tools of, as `tool` does.
        lifespan: A function that takes the bridge and returns a context manager, async or not. The
            first poll after `open` enters the manager, and `close` leaves it. Tools get the value
            that it yields as `Context.lifespan_context`.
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
        # The open approval prompts. This is None until the first prompt.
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
        # The connections of an SDK's server, while `serve` is serving one.
        self._sessions: Sessions | None = None
        for function in tools or ():
            self.tool(function)

    def __class_getitem__(cls, _: object) -> type[Bridge]:
        """Accepts the SDK's `MCPServer[State]`, and ignores what is in the brackets."""
        return cls

    def open(self) -> None:
        """Opens the bridge, so that MCP clients can reach the app.

        The bridge listens on a loopback port, and publishes the discovery record, the file by which
        clients find it. If another bridge has the same app and instance name, this waits up to 3 s
        for that bridge to close.
        """
        if self._runner.is_running and self._pending_close:
            self._opens_again = True
        else:
            self._start("open")

    def close(self, *, back_in: float | None = None) -> None:
        """Closes the bridge, and tells each client that the app is closing.

        If the app is restarting, give `back_in` in seconds, and clients' calls wait that long for
        it. Inside a tool, the close takes effect once the tool's function returns, and so does an
        `open` after it.
        """
        options = encode_value({"back_in": back_in}, "back_in")
        if self._runner.is_running:
            # Closing a spare bridge that is not open only checks the options, so that a wrong one
            # raises here and not after the tool.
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
        # The caller may yet pass the coroutine to `asyncio.run`. If a poll comes before the
        # coroutine starts, the app polls by itself.
        sessions = begin()
        sessions.unawaited = run(sessions)
        return sessions.unawaited

    def poll(self, timeout: float | None = 0) -> int:
        """Runs the waiting calls, approvals and events on this thread, and returns how many it ran.

        If nothing is waiting, it waits up to `timeout` seconds for something to come. Inside a
        nested event loop, it starts no tool.
        """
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
        """Returns a socket that is readable whenever `poll` may have work, for the app's event loop
        to watch. The socket stays valid after `close`."""
        return self._native.fileno()

    @property
    def is_open(self) -> bool:
        return self._native in _open.OPEN

    @property
    def port(self) -> int:
        return int(self._native.fetch("address")["port"])

    @property
    def instance(self) -> str:
        """The name of this instance. If you asked for `auto`, this is the name that the bridge
        picked."""
        return str(self._native.fetch("address")["instance"])

    @property
    def discovery_path(self) -> str:
        """The path of the discovery record, the file by which external clients find this instance.
        The file exists only while external access is on."""
        return str(self._native.fetch("address")["discoveryPath"])

    def status(self) -> Status:
        """Returns who is connected, under which grant, and which calls are waiting or running."""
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
        """Makes a grant for the app's own agent. Give the agent the grant's `spawn` as its MCP
        server.

        Only tools that match a pattern of `allow_tools` are listed and run. A pattern may use the
        wildcards `*` and `?`. A pattern that starts with `!` excludes the tools that it matches,
        whatever their letter case and wherever it stands in the list. A list that has only
        exclusions allows every other tool, and an empty list allows none.

        A call that takes longer than `detach_after` seconds becomes a job: the agent is told that
        the call is still running, and fetches the result later. The default is 45, and 0 turns jobs
        off.
        """
        options = {name: value for name, value in locals().items() if name != "self"}
        from ._grants import ManagedGrant

        made = self._native.fetch("grant", encode_value(options, "options"))
        return ManagedGrant(self._native, made)

    def external_grant(self, client: str | None = None) -> Grant | None:
        """Returns the grant of external clients, or None while external access is off. With a
        client's name, it returns that client's own grant, or None if the client has none."""
        from ._grants import Grant

        data = self._native.fetch_if_open("external_grant", c_string(client))
        return Grant(self._native, data) if data else None

    def forget_client(self, name: str) -> None:
        """Forgets what was decided about the external client with this name, so that the
        `external_grant` function is asked again. Use this to let a client back in after its grant
        was revoked."""
        if not isinstance(name, str):
            raise invalid("forget_client takes the name of a client")
        self._native.call("forget_client", c_string(name))

    def cancel_calls(self, grant: Grant | GrantInfo | int) -> None:
        """Cancels all calls of a grant, which you give as an object or by its id."""
        from ._data import GrantInfo
        from ._grants import Grant

        if isinstance(grant, Grant):
            grant.cancel_calls()
        elif isinstance(grant, (GrantInfo, int)):
            self._native.call_if_open("cancel_calls", getattr(grant, "id", grant))
        else:
            raise invalid("cancel_calls takes a grant, or the id of one")

    def set_external_access(self, on: bool) -> None:
        """Switches external access on or off. Switching it off removes the discovery record and
        closes the connections of external clients. They reconnect by themselves once it is on
        again."""
        if not isinstance(on, bool):
            raise invalid("set_external_access takes True or False")
        self._native.call("set_external_access", on)

    def set_workspaces(self, folders: Iterable[Path]) -> None:
        """Replaces the list of folders that the app has open. A client's calls are refused while
        the folder that it works in is not open."""
        self._native.call("set_workspaces", encode_value(folders, "workspaces"))

    def set_busy(self, reason: str | None) -> None:
        """Marks the app as busy, with a reason such as "a dialog is open". Pass None when the app
        can take calls again. While the app is busy, a new call waits for up to 3 s, and is then
        refused with that reason."""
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
            # Wake whoever waits on the socket, so that they see that the bridge has closed.
            self._native.call_if_open("wake")
        if opens_again:
            self._start("open")

    def _decide(self) -> None:
        """Handles every notice except requests, outside a poll."""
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
        """Handles one notice, and returns how much it adds to the count that `poll` returns."""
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
            # Resume the function now, so that no other request runs between the check of this
            # round's rights and the function.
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
