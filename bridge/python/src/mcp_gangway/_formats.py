"""The values that JSON carries as text: times, UUIDs and decimals."""

from __future__ import annotations

import datetime
import re
from typing import Any, Callable

_NUMBER = r"(\d+(?:\.\d+)?)"
_DURATION = r"([-+]?)P(?=.)(?:#Y)?(?:#W)?(?:#D)?(?:T(?=.)(?:#H)?(?:#M)?(?:#S)?)?"
_SECONDS = (365 * 86400, 7 * 86400, 86400, 3600, 60, 1)


def time_text(value: Any) -> str:
    """A date, a time or a duration in ISO 8601."""
    if not isinstance(value, datetime.timedelta):
        return re.sub(r"\+00:00$", "Z", value.isoformat())
    size = abs(value)
    seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").rstrip(".")
    parts = ((size.seconds // 3600, "H"), (size.seconds // 60 % 60, "M"), (seconds, "S"))
    clock = "".join(f"{count}{unit}" for count, unit in parts if str(count) != "0")
    text = (f"{size.days}D" if size.days else "") + (f"T{clock}" if clock else "")
    return f"{'-' if value < size else ''}P{text or 'T0S'}"


def format_of(cls: Any) -> tuple[dict[str, Any], Callable[[Any], Any]] | None:
    """For a time, UUID or decimal class, returns its schema and the function that converts JSON to
    it. Returns None for any other class."""
    name = f"{cls.__module__}.{cls.__name__}"
    if name == "decimal.Decimal":
        return {"anyOf": [{"type": "number"}, {"type": "string"}]}, _reader(_decimal, "a number")
    formats: dict[str, tuple[str, Callable[[str], Any], str]] = {
        "datetime.datetime": ("date-time", _clock(cls), "a time such as 2030-01-31T14:30:00Z"),
        "datetime.date": ("date", _clock(cls), "a date such as 2030-01-31"),
        "datetime.time": ("time", _clock(cls), "a time such as 14:30:00"),
        "datetime.timedelta": ("duration", _duration, "a duration such as P1DT2H30M"),
        "uuid.UUID": ("uuid", cls, "a UUID"),
    }
    if name not in formats:
        return None
    form, read, wanted = formats[name]
    return {"type": "string", "format": form}, _reader(read, wanted)


def _reader(read: Callable[[Any], Any], wanted: str) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        try:
            return read(value)
        except (ValueError, ArithmeticError):
            raise ValueError(f"it must be {wanted}") from None

    return convert


def _clock(cls: Any) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        # Before 3.11, Python takes no "Z", and only three or six digits of a second.
        text = re.sub(r"\.(\d+)", lambda it: "." + it[1].ljust(6, "0")[:6], text, count=1)
        return cls.fromisoformat(re.sub("[Zz]$", "+00:00", text))

    return read


def _duration(text: str) -> datetime.timedelta:
    match = re.fullmatch(_DURATION.replace("#", _NUMBER), text)
    if not match:
        raise ValueError
    sign, *counts = match.groups("0")
    seconds = sum(float(count) * unit for count, unit in zip(counts, _SECONDS))
    return datetime.timedelta(seconds=-seconds if sign == "-" else seconds)


def _decimal(value: object) -> object:
    import decimal

    number = decimal.Decimal(str(value))
    if not number.is_finite():
        raise ValueError
    return number
