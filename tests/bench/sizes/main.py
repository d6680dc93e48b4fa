#!/usr/bin/env python3
"""Times each feature through each interface, at a usual size and at ten times that, on Linux.

A ratio near 1 means that the size does not matter, and one well over 10 that the cost grows faster
than the input. CPU time is that of all Gangway's processes and of the app that embeds the bridge.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]

# An action is repeated until it has had this many turns or this many seconds. The best turn counts.
TURNS, SECONDS = 5, 0.25


def measure(feature, interface, size: int, scratch: Path) -> tuple[float, float]:
    """The CPU time and the wall time of the feature's action, in milliseconds."""
    from stage import Stage

    with Stage(interface, scratch) as stage:
        action, turns = feature.prepare(stage, size), []
        while len(turns) < TURNS and sum(wall for _, wall in turns) < SECONDS:
            cpu, wall = stage.cpu_time(), time.perf_counter()
            action()
            turns.append((stage.cpu_time() - cpu, time.perf_counter() - wall))
    return min(cpu for cpu, _ in turns) * 1000, min(wall for _, wall in turns) * 1000


def survey(options: argparse.Namespace, scratch: Path) -> bool:
    """Prints the table, and returns whether every row could be measured."""
    import interfaces

    # The tests' client imports the package, which has to be laid out first.
    interfaces.lay_out_python(options.binaries, scratch)
    sys.path += [str(scratch), str(CHECKOUT / "tests/python")]
    from features import FEATURES

    built = interfaces.build(options.interfaces or interfaces.ALL, options.binaries, scratch)
    print("| Feature | Size | Interface | CPU, ms | at 10 times | Ratio | Wall, ms | at 10 times |")
    print("|---|---|---|---:|---:|---:|---:|---:|")
    is_whole = True
    for feature in FEATURES:
        if options.only and not any(word in feature.name for word in options.only):
            continue
        for interface in (it for it in built if it.name in feature.interfaces):
            size = f"{feature.size:>7,} {feature.unit:<10}"
            row = f"| {feature.name:<28} | {size} | {interface.name:<7}"
            try:
                cpu, wall = measure(feature, interface, feature.size, scratch)
                cpu_10, wall_10 = measure(feature, interface, 10 * feature.size, scratch)
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                print(f"{row} | failed: {str(error)[:300]!r} |", flush=True)
                is_whole = False
                continue
            figures = (cpu, cpu_10, cpu_10 / cpu, wall, wall_10)
            print(row, *(f"| {figure:7.1f}" for figure in figures), "|", flush=True)
    return is_whole


def main() -> int:
    def words(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--binaries",
        type=lambda path: Path(path).resolve(),
        required=True,
        help="the folder with gangway, gangway-bridge, libgangway_c.so and libgangway_node.so",
    )
    parser.add_argument("--only", type=words, help="features whose name has one of these words")
    parser.add_argument("--interfaces", type=words, help="such as rust,python,url")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gangway-sizes-") as scratch:
        return 0 if survey(options, Path(scratch).resolve()) else 1


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.exit(main())
