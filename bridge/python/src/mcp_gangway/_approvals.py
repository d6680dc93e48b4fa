"""Passes each call that needs approval to the app's approver."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Union

from ._data import Prompt, Withdrawal
from ._errors import Reporter, check_callable
from ._native import Native, encode_value

Answer = Union[str, Mapping[str, str]]

_FAILED = "GANGWAY_APPROVER_FAILED"


class ApprovalRequest(Prompt):
    """A call that waits for the app's approval.

    Its `arguments` have not been checked against the tool's schema yet, so they may be any JSON.
    """

    def __init__(self, data: Any, send: Callable[[Answer], None]) -> None:
        super().__init__(**vars(Prompt._read(data)))
        self.withdrawn: Withdrawal | None = None
        self._send = send
        self._callbacks: list[Callable[[Withdrawal], object]] = []

    def answer(self, answer: Answer) -> None:
        """Answers with `"once"`, `"always"`, `"deny"` or `{"deny": reason}`. Only the first answer
        counts."""
        self._send(answer)

    def on_withdrawn(self, callback: Callable[[Withdrawal], object]) -> None:
        """Calls `callback` if the request stops needing an answer, as after a time-out, so that the
        app can close its prompt."""
        check_callable(callback, "the callback")
        if self.withdrawn:
            callback(self.withdrawn)
        else:
            self._callbacks.append(callback)


Approver = Callable[[ApprovalRequest], Union[Answer, None]]


class Approvals:
    def __init__(self, native: Native, approve: Approver | None, reporter: Reporter) -> None:
        self._native = native
        self._approve = approve
        self._reporter = reporter
        # The prompts that have no answer yet, by id. The gate bounds their number.
        self._open: dict[int, ApprovalRequest] = {}

    def ask(self, prompt: int, data: Any) -> None:
        request = ApprovalRequest(data, lambda answer: self._answer(prompt, answer))
        self._open[prompt] = request
        with self._reporter.guard(_FAILED, f"the approver failed on {request.tool}"):
            try:
                answer = self._approve(request) if self._approve else "deny"
                if answer is not None:
                    request.answer(answer)
            except BaseException:
                self._native.call_if_open("answer", prompt, None)
                self.withdraw(prompt, "failed", "the approver failed")
                raise

    def withdraw(self, prompt: int, why: str, message: str) -> None:
        request = self._open.pop(prompt, None)
        if request is None:
            return
        withdrawal = request.withdrawn = Withdrawal(why, message)
        for callback in request._callbacks:
            with self._reporter.guard(_FAILED, f"on_withdrawn failed on {request.tool}"):
                callback(withdrawal)

    def close(self) -> None:
        for prompt in tuple(self._open):
            self.withdraw(prompt, "closed", "the bridge closed")

    def _answer(self, prompt: int, answer: Answer) -> None:
        encoded = encode_value(answer, "the answer")
        if self._open.pop(prompt, None):
            self._native.call_if_open("answer", prompt, encoded)
