"""Finds the descriptions of parameters in a docstring, in Google's, Sphinx's or NumPy's style."""

from __future__ import annotations

import re

_HEADING = r"(?:Args|Arguments|Params|Parameters|Keyword Arg(?:ument)?s|Other Parameters):?"
_SPHINX = r":(?:param|parameter|arg|argument|key|keyword) (?:[^:]* )?(\w+):(.*)"
_GOOGLE = r"(?:[-*] +)?`*(\w+)`* *(?:\(.*?\))? *(?::| - )(.*)"
_NUMPY = r"(\w+(?:, *\w+)*)(?: *:.*)?()"


def described_parameters(docstring: str | None) -> dict[str, str]:
    if not docstring or "\n" not in docstring and ":param" not in docstring:
        return {}
    lines = [(len(it) - len(it.lstrip()), it.strip()) for it in docstring.splitlines()]
    found: dict[str, str] = {}
    for number, (depth, line) in enumerate(lines):
        if line.startswith(":"):
            found.update(_entry(lines, number, _SPHINX))
        elif line.endswith(("s", "s:")) and re.fullmatch(_HEADING, line):
            found.update(_section(lines, number + 1, depth))
    return {name: words for name, words in found.items() if words}


def _section(lines: list[tuple[int, str]], start: int, heading_depth: int) -> dict[str, str]:
    is_numpy = _is_rule(lines, start)
    rows = [number for number in range(start + is_numpy, len(lines)) if lines[number][1]]
    found: dict[str, str] = {}
    for number in rows:
        depth, entry_depth = lines[number][0], lines[rows[0]][0]
        # Entries that are not indented end at an empty line.
        has_ended = depth <= heading_depth and not is_numpy and not lines[number - 1][1]
        if depth < entry_depth or _is_rule(lines, number + 1) or has_ended and number != rows[0]:
            break
        if depth == entry_depth:
            found.update(_entry(lines, number, _NUMPY if is_numpy else _GOOGLE))
    return found


def _is_rule(lines: list[tuple[int, str]], number: int) -> bool:
    return number < len(lines) and lines[number][1].startswith("---")


def _entry(lines: list[tuple[int, str]], number: int, pattern: str) -> dict[str, str]:
    """The names on one line, each with the words there and on the deeper lines that follow."""
    match = re.fullmatch(pattern, lines[number][1])
    if not match:
        return {}
    words = [match[2].strip()]
    for depth, line in lines[number + 1 :]:
        if line and depth <= lines[number][0]:
            break
        words.append(line)
    return {name.strip(): " ".join(filter(None, words)) for name in match[1].split(",")}
