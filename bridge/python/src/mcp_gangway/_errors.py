"""The package's one exception, and what happens when the app's own code fails."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Callable, Iterator


class GangwayError(Exception):
    """An error of this package. Its `code`, such as `GANGWAY_CLOSED`, is for programs, and its
    message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def invalid(message: str) -> GangwayError:
    return GangwayError("GANGWAY_INVALID_OPTION", message)


def check_callable(value: object, name: str) -> None:
    if not callable(value):
        raise invalid(f"{name} must be a function")


def describe(cause: BaseException) -> str:
    try:
        words = str(cause)
    except Exception:  # noqa: BLE001
        words = ""
    return f"{type(cause).__name__}: {words}" if words else type(cause).__name__


def log(level: str, message: str, cause: BaseException | None) -> None:
    # `logging` is imported late, since it takes a tenth of the whole package's import time.
    import logging

    getattr(logging.getLogger("mcp_gangway"), level)(message, exc_info=cause)


class Reporter:
    """Hands each failure of the app's callbacks to its `on_error`, or else to the log."""

    def __init__(self, on_error: Callable[[GangwayError], object] | None) -> None:
        self._on_error = on_error

    def report(self, code: str, what: str, cause: BaseException) -> None:
        error = GangwayError(code, f"{what}: {describe(cause)}")
        error.__cause__ = cause
        if self._on_error is None:
            log("error", str(error), cause)
            return
        try:
            self._on_error(error)
        except Exception as second:  # noqa: BLE001
            log("error", f"on_error failed on this: {error}", second)

    @contextmanager
    def guard(self, code: str, what: str) -> Iterator[None]:
        """Reports an exception that the `with` block raises. Ctrl-C and `sys.exit` are not
        caught."""
        try:
            yield
        except Exception as cause:  # noqa: BLE001
            self.report(code, what, cause)
