"""Makes a result of an iterator that a function gives. The iterator may be a list of items, or long
work that is done in steps."""

from __future__ import annotations

import contextlib
import inspect
import time
from typing import Any, Generator, Iterator

from ._json import listed

# How many yields are kept for a generator that may turn out to have no other result.
_MAX_YIELDS = 1_000_000

# After this many yields, one step takes as many further ones as come within `_STEP` seconds.
_SINGLE_STEPS = 20
_STEP = 0.01


def as_result(iterator: Iterator[Any], is_list: bool) -> object:
    """Returns the iterator's items, or a generator to run in steps. `is_list` is whether the
    function's return hint promises a list."""
    if inspect.isgenerator(iterator) and iterator.gi_code.co_name != "<genexpr>":
        return _steps_or_items(iterator, is_list)
    return listed(iterator)


def _steps_or_items(generator: Generator[Any, Any, Any], is_list: bool) -> Generator[Any, Any, Any]:
    """Runs a generator that may be either long work or a list, since only its end tells which. It
    runs in steps, and if it returns nothing, its yields are the result. Yields that are all None
    were only steps, unless the hint says otherwise."""
    items: list[Any] = []
    reported = time.monotonic()
    with contextlib.closing(generator):
        while True:
            try:
                item = next(generator)
            except StopIteration as end:
                if end.value is not None or (items and not is_list):
                    return end.value
                if len(items) > _MAX_YIELDS:
                    raise ValueError(f"a generator gave more than {_MAX_YIELDS} items") from None
                return items
            is_list = is_list or item is not None
            if len(items) <= _MAX_YIELDS:
                items.append(item)
            # A long list would take minutes at one poll for each item.
            if item is None or len(items) < _SINGLE_STEPS or time.monotonic() > reported + _STEP:
                yield item if _is_progress(item) else None
                reported = time.monotonic()


def _is_progress(item: object) -> bool:
    parts = item if isinstance(item, tuple) else (item,)
    done, total = (*parts, None, None)[:2]
    numbers = [done] if total is None else [done, total]
    are_numbers = all(isinstance(it, (int, float)) and abs(it) < 1e300 for it in numbers)
    return isinstance(item, str) or are_numbers and len(parts) <= 3
