"""The functions of `gangway.h`, with exceptions for codes and strings for pointers."""

from __future__ import annotations

import ctypes
import enum
import functools
import json
import weakref
from collections import abc
from ctypes import byref, c_bool, c_void_p
from typing import Any, Callable

from . import _abi, _library
from ._errors import GangwayError, describe, invalid
from ._json import plain, to_json

# For each kind of notice that is a request, the list that holds the requested item.
REQUESTS = {
    b"call": _abi.TOOLS,
    b"read": _abi.RESOURCES,
    b"prompt": _abi.PROMPTS,
    b"complete": _abi.COMPLETIONS,
}

# With this, the library takes options as Python spells them.
SPELLING = {"spelling": "snake_case"}


@functools.lru_cache(maxsize=None)
def _functions() -> dict[str, Any]:
    library = _library.load()
    functions = {}
    for name, (result, *parameters) in _abi.SIGNATURES.items():
        function = functions[name] = library[f"gangway_{name}"]
        function.restype, function.argtypes = result, parameters
    return functions


def call(name: str, *arguments: object) -> None:
    """Calls a function that returns a code."""
    _check(_functions()[name](*arguments))


def fetch(name: str, *arguments: object) -> Any:
    """Calls a function that stores JSON in its last parameter. Returns the value, or None for
    NULL."""
    text = c_void_p()
    call(name, *arguments, byref(text))
    try:
        return json.loads(ctypes.string_at(text)) if text else None
    finally:
        _functions()["string_free"](text)


def _check(code: int | None) -> None:
    if code:
        name, words = (_functions()[it]().decode() for it in ("error_name", "error_message"))
        raise GangwayError(name, words)


def encode_value(value: object, name: str, errors: str = "replace") -> bytes:
    """Encodes an option or a declaration as JSON, which the library checks. `errors` is as for
    `str.encode`."""
    try:
        return to_json(value, _plain_option).encode("utf-8", errors)
    except (TypeError, ValueError, RecursionError) as cause:
        raise invalid(f"{name} must be JSON: {cause}") from None


def _plain_option(value: object) -> object:
    if isinstance(value, abc.Mapping):
        return dict(value)
    is_plain = isinstance(value, (bytes, bytearray, enum.Enum)) or hasattr(
        value, "__dataclass_fields__"
    )
    return [*value] if isinstance(value, abc.Iterable) and not is_plain else plain(value)


def encode(text: str) -> bytes:
    """UTF-8, in which half of a surrogate pair becomes a question mark."""
    return text.encode("utf-8", "replace")


def c_string(text: str | None) -> bytes | None:
    return None if text is None else encode(text.replace("\0", " "))


class Native:
    """Owns one `GangwayBridge`, and frees it when this object is collected."""

    def __init__(self, options: bytes) -> None:
        self._functions = _functions()
        self._next = self._functions["next"]
        self._bridge = c_void_p()
        call("new", options, byref(self._bridge))
        weakref.finalize(self, self._functions["free"], self._bridge).atexit = False

    def call(self, name: str, *arguments: object) -> None:
        call(name, self._bridge, *arguments)

    def call_if_open(self, name: str, *arguments: object) -> None:
        try:
            self.call(name, *arguments)
        except GangwayError as error:
            if error.code != "GANGWAY_CLOSED":
                raise

    def fetch(self, name: str, *arguments: object) -> Any:
        return fetch(name, self._bridge, *arguments)

    def fetch_if_open(self, name: str, *arguments: object) -> Any:
        try:
            return self.fetch(name, *arguments)
        except GangwayError as error:
            if error.code != "GANGWAY_CLOSED":
                raise

    def write(self, connection: int, lines: str) -> bool:
        """Writes to a raw connection, and returns whether a `written` notice will follow."""
        data, must_wait = encode(lines), c_bool()
        self.call_if_open("write", connection, data, len(data), byref(must_wait))
        return must_wait.value

    def take(self, takes_requests: bool, handle: Callable[[bytes, int, bytes], int]) -> int | None:
        """Gives `handle` the name, the id and the text of the next notice, if there is one."""
        held: list[Any] = []
        try:
            # No bytecode runs between the call and the list, so Ctrl-C cannot lose a request.
            held.extend(map(self._next, (self._bridge,), (takes_requests,)))
            if not held[0]:
                return None
            notice = held[0][0]
            return handle(notice.name, notice.id, notice.text)
        except BaseException as cause:
            if held and held[0] and held[0][0].name in REQUESTS:
                words = encode(describe(cause))
                self.call_if_open("reply", held[0][0].id, _abi.REPLY_ERROR, words, len(words), None)
            raise
        finally:
            if held and held[0]:
                self._functions["notice_free"](held[0])

    def wait(self, milliseconds: int) -> None:
        self._functions["wait"](self._bridge, milliseconds)

    def fileno(self) -> int:
        number: int = self._functions["fileno"](self._bridge)
        _check(number < 0)
        return number

    def is_cancelled(self, request: int) -> bool:
        return bool(self._functions["is_cancelled"](self._bridge, request))

    def may_begin(self, connection: int, request_id: object) -> bool:
        encoded = json.dumps(request_id).encode()
        return bool(self._functions["may_begin"](self._bridge, connection, encoded))
