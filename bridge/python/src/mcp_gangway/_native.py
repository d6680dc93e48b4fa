"""The functions of `gangway.h`, with exceptions for codes and strings for pointers."""

from __future__ import annotations

import ctypes
import functools
import json
import weakref
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, Callable

from . import _files
from ._errors import GangwayError, describe

# GangwayList
TOOLS, RESOURCES, PROMPTS = 1, 2, 3
REQUESTS = {b"call": TOOLS, b"read": RESOURCES, b"prompt": PROMPTS}
# GangwayReplyKind
TEXT, JSON, BYTES, ERROR = 1, 2, 3, 4


class _Notice(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("name", c_char_p),
        ("id", c_uint64),
        ("subject", c_char_p),
        ("text", c_char_p),
        ("length", c_size_t),
    )


_OUT = POINTER(c_void_p)

# The arguments, after the bridge, of each function that returns a code.
_COMMANDS: dict[str, list[Any]] = {
    "open": [],
    "open_raw": [],
    "close": [c_char_p],
    "wake": [],
    "report_calls": [c_bool, c_bool],
    "declare": [c_int, c_char_p],
    "remove": [c_int, c_char_p],
    "reply": [c_uint64, c_int, c_char_p, c_size_t, c_char_p],
    "progress": [c_uint64, c_double, c_double, c_char_p],
    "address": [_OUT],
    "status": [_OUT],
    "grant": [c_char_p, _OUT],
    "set_permission": [c_uint64, c_char_p],
    "forget_approvals": [c_uint64],
    "cancel_calls": [c_uint64],
    "revoke": [c_uint64],
    "forget_client": [c_char_p],
    "answer": [c_uint64, c_char_p],
    "admit": [c_uint64, c_char_p],
    "set_external_access": [c_bool],
    "set_workspaces": [c_char_p],
    "set_busy": [c_char_p],
    "write": [c_uint64, c_char_p, c_size_t, POINTER(c_bool)],
    "consumed": [c_uint64],
    "tools_changed": [c_uint64],
    "end": [c_uint64, c_char_p],
}

# The result and the arguments of each other function.
_OTHERS: dict[str, tuple[Any, list[Any]]] = {
    "error_name": (c_char_p, []),
    "error_message": (c_char_p, []),
    "new": (c_int, [c_char_p, _OUT]),
    "free": (None, [c_void_p]),
    "string_free": (None, [c_void_p]),
    "fileno": (ctypes.c_ssize_t, [c_void_p]),
    "wait": (c_bool, [c_void_p, ctypes.c_uint32]),
    "next": (POINTER(_Notice), [c_void_p, c_bool]),
    "notice_free": (None, [POINTER(_Notice)]),
    "may_begin": (c_bool, [c_void_p, c_uint64, c_char_p]),
    "is_cancelled": (c_bool, [c_void_p, c_uint64]),
}


@functools.lru_cache(maxsize=None)
def _functions() -> dict[str, Any]:
    path = _files.library()
    try:
        library = ctypes.CDLL(path)
    except OSError as cause:
        remedy = "use the wheel of mcp-gangway that was built for this system and processor"
        raise GangwayError("GANGWAY_BROKEN_INSTALL", f"cannot load {cause}; {remedy}") from cause
    signatures = {name: (c_int, [c_void_p, *rest]) for name, rest in _COMMANDS.items()}
    functions = {}
    for name, (result, arguments) in {**signatures, **_OTHERS}.items():
        function = functions[name] = library[f"gangway_{name}"]
        function.restype, function.argtypes = result, arguments
    return functions


def encode(text: str) -> bytes:
    """UTF-8, in which half of a surrogate pair becomes a question mark."""
    return text.encode("utf-8", "replace")


def c_string(text: str | None) -> bytes | None:
    return None if text is None else encode(text.replace("\0", " "))


class Native:
    """One `GangwayBridge`, which is freed with this."""

    def __init__(self, options: bytes) -> None:
        self._functions = _functions()
        self._next = self._functions["next"]
        self._bridge = c_void_p()
        self._check(self._functions["new"](options, byref(self._bridge)))
        weakref.finalize(self, self._functions["free"], self._bridge).atexit = False

    def call(self, name: str, *arguments: object) -> None:
        self._check(self._functions[name](self._bridge, *arguments))

    def call_if_open(self, name: str, *arguments: object) -> None:
        try:
            self.call(name, *arguments)
        except GangwayError as error:
            if error.code != "GANGWAY_CLOSED":
                raise

    def fetch(self, name: str, *arguments: object) -> Any:
        """Calls a function that gives JSON."""
        text = c_void_p()
        self.call(name, *arguments, byref(text))
        try:
            return json.loads(ctypes.string_at(text))
        finally:
            self._functions["string_free"](text)

    def write(self, connection: int, lines: str) -> bool:
        """Returns whether a `written` notice will follow."""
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
                self.call_if_open("reply", held[0][0].id, ERROR, words, len(words), None)
            raise
        finally:
            if held and held[0]:
                self._functions["notice_free"](held[0])

    def wait(self, milliseconds: int) -> None:
        self._functions["wait"](self._bridge, milliseconds)

    def fileno(self) -> int:
        number: int = self._functions["fileno"](self._bridge)
        self._check(number < 0)
        return number

    def is_cancelled(self, request: int) -> bool:
        return bool(self._functions["is_cancelled"](self._bridge, request))

    def may_begin(self, connection: int, request_id: object) -> bool:
        encoded = json.dumps(request_id).encode()
        return bool(self._functions["may_begin"](self._bridge, connection, encoded))

    def _check(self, code: int) -> None:
        if code:
            name, words = (self._functions[it]().decode() for it in ("error_name", "error_message"))
            raise GangwayError(name, words)
