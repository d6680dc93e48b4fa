"""What gangway.h declares.

Generated from the Rust source by .ci/generate; do not edit it.
"""

from __future__ import annotations

import ctypes as c
from typing import Any

OK = 0
INVALID_OPTION = 1
NO_HOME = 2
ALREADY_RUNNING = 3
LISTEN = 4
PUBLISH = 5
NO_APPROVER = 6
CLOSED = 7
FAILED = 8
SETUP_FAILED = 9
NOTICE_CALL = 1
NOTICE_READ = 2
NOTICE_PROMPT = 3
NOTICE_CANCELLED = 4
NOTICE_EVENTS = 5
NOTICE_ASK = 6
NOTICE_WITHDRAW = 7
NOTICE_CLIENT = 8
NOTICE_OPENED = 9
NOTICE_LINES = 10
NOTICE_WRITTEN = 11
NOTICE_ENDED = 12
NOTICE_COMPLETE = 13
NOTICE_RESPONSES = 14
NOTICE_READY = 15
TOOLS = 1
RESOURCES = 2
PROMPTS = 3
TEMPLATES = 4
COMPLETIONS = 5
REPLY_TEXT = 1
REPLY_JSON = 2
REPLY_BYTES = 3
REPLY_ERROR = 4
REPLY_RESULT = 5

EVENTS = (
    "connected",
    "identified",
    "disconnected",
    "call_finished",
    "external_access",
    "lagged",
    "file_failed",
    "call_started",
)


class Notice(c.Structure):
    _fields_ = (
        ("kind", c.c_int),
        ("name", c.c_char_p),
        ("id", c.c_uint64),
        ("subject", c.c_char_p),
        ("text", c.c_char_p),
        ("length", c.c_size_t),
    )


# The result and then the parameters of each function.
SIGNATURES: dict[str, list[Any]] = {
    "error_message": [c.c_char_p],
    "error_name": [c.c_char_p],
    "version": [c.c_char_p],
    "new": [c.c_int, c.c_char_p, c.POINTER(c.c_void_p)],
    "open": [c.c_int, c.c_void_p],
    "open_raw": [c.c_int, c.c_void_p],
    "close": [c.c_int, c.c_void_p, c.c_char_p],
    "suspend": [c.c_int, c.c_void_p, c.c_char_p],
    "resume": [c.c_int, c.c_void_p, c.POINTER(c.c_bool)],
    "free": [None, c.c_void_p],
    "string_free": [None, c.c_void_p],
    "fileno": [c.c_ssize_t, c.c_void_p],
    "wait": [c.c_bool, c.c_void_p, c.c_uint32],
    "wake": [c.c_int, c.c_void_p],
    "watch": [c.c_int, c.c_void_p, c.c_char_p],
    "next": [c.POINTER(Notice), c.c_void_p, c.c_bool],
    "notice_free": [None, c.POINTER(Notice)],
    "report_calls": [c.c_int, c.c_void_p, c.c_bool, c.c_bool],
    "declare": [c.c_int, c.c_void_p, c.c_int, c.c_char_p],
    "remove": [c.c_int, c.c_void_p, c.c_int, c.c_char_p],
    "reply": [c.c_int, c.c_void_p, c.c_uint64, c.c_int, c.c_char_p, c.c_size_t, c.c_char_p],
    "progress": [c.c_int, c.c_void_p, c.c_uint64, c.c_double, c.c_double, c.c_char_p],
    "log": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p, c.c_char_p, c.c_char_p],
    "ask": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p],
    "resource_updated": [c.c_int, c.c_void_p, c.c_char_p],
    "find_resource": [c.c_int, c.c_void_p, c.c_char_p, c.POINTER(c.c_void_p)],
    "is_cancelled": [c.c_bool, c.c_void_p, c.c_uint64],
    "address": [c.c_int, c.c_void_p, c.POINTER(c.c_void_p)],
    "status": [c.c_int, c.c_void_p, c.POINTER(c.c_void_p)],
    "grant": [c.c_int, c.c_void_p, c.c_char_p, c.POINTER(c.c_void_p)],
    "grant_info": [c.c_int, c.c_void_p, c.c_uint64, c.POINTER(c.c_void_p)],
    "external_grant": [c.c_int, c.c_void_p, c.c_char_p, c.POINTER(c.c_void_p)],
    "set_permission": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p],
    "forget_approvals": [c.c_int, c.c_void_p, c.c_uint64],
    "forget_approval": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p, c.c_char_p],
    "cancel_calls": [c.c_int, c.c_void_p, c.c_uint64],
    "revoke": [c.c_int, c.c_void_p, c.c_uint64],
    "forget_client": [c.c_int, c.c_void_p, c.c_char_p],
    "answer": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p],
    "admit": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p],
    "set_external_access": [c.c_int, c.c_void_p, c.c_bool],
    "set_workspaces": [c.c_int, c.c_void_p, c.c_char_p],
    "set_busy": [c.c_int, c.c_void_p, c.c_char_p],
    "write": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p, c.c_size_t, c.POINTER(c.c_bool)],
    "consumed": [c.c_int, c.c_void_p, c.c_uint64],
    "may_begin": [c.c_bool, c.c_void_p, c.c_uint64, c.c_char_p],
    "call_id": [c.c_uint64, c.c_void_p, c.c_uint64, c.c_char_p],
    "tools_changed": [c.c_int, c.c_void_p, c.c_uint64],
    "end": [c.c_int, c.c_void_p, c.c_uint64, c.c_char_p],
    "install": [c.c_int, c.c_char_p, c.c_char_p, c.POINTER(c.c_void_p)],
    "uninstall": [c.c_int, c.c_char_p, c.c_char_p, c.POINTER(c.c_void_p)],
    "client_states": [c.c_int, c.c_char_p, c.c_char_p, c.POINTER(c.c_void_p)],
    "setup_result": [c.c_int, c.c_void_p, c.c_uint32, c.POINTER(c.c_void_p)],
    "setup_free": [None, c.c_void_p],
}
