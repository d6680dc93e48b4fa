"""Hands events to the app's listeners. A listener that fails does not affect the others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from ._abi import EVENTS
from ._errors import Reporter, check_callable, invalid
from ._native import Native

if TYPE_CHECKING:
    from ._data import Event

Listener = Callable[["Event"], object]


class Listeners:
    def __init__(self, native: Native, reporter: Reporter) -> None:
        self._native = native
        self._reporter = reporter
        self._by_name: dict[str, list[Listener]] = {name: [] for name in EVENTS}

    def add(self, name: str, listener: Listener) -> None:
        check_callable(listener, "the listener")
        self._of(name).append(listener)
        self._ask_for_calls()

    def remove(self, name: str, listener: Listener) -> None:
        if listener in self._of(name):
            self._of(name).remove(listener)
        self._ask_for_calls()

    def emit(self, data: Any) -> None:
        name = data["event"]
        if name == "file_failed":
            cause = OSError(data["message"])
            self._reporter.report("GANGWAY_FILE_FAILED", "a file of the bridge failed", cause)
        # Loop over a copy, since a listener may add or remove others.
        for listener in tuple(self._by_name.get(name, ())):
            from ._data import Event

            with self._reporter.guard("GANGWAY_LISTENER_FAILED", f"a listener for {name} failed"):
                listener(Event._read(data))

    def _of(self, name: str) -> list[Listener]:
        if name not in EVENTS:
            raise invalid(f"there is no event {name!r}; use {', '.join(EVENTS)}")
        return self._by_name[name]

    def _ask_for_calls(self) -> None:
        wanted = (bool(self._by_name[name]) for name in ("call_started", "call_finished"))
        self._native.call("report_calls", *wanted)
