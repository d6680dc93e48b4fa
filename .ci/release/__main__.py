"""Makes, loads and gathers the files of a release. docs/releasing.md has the steps."""

import argparse
import subprocess
import sys
from pathlib import Path

from archives import write_archives
from gather import gather
from load import load
from notices import write_notices
from targets import TARGETS, ReleaseError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 .ci/release", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, summary: str, has_target: bool, **folders: str) -> None:
        command = commands.add_parser(name, help=summary, description=summary)
        if has_target:
            command.add_argument("target", choices=TARGETS)
        for folder, meaning in folders.items():
            command.add_argument(folder, type=lambda text: Path(text).resolve(), help=meaning)

    add_command("wheel-platform", "Print the platform tag of a target's wheel.", True)
    add_command("notices", "Write LICENSE-THIRD-PARTY, which each package then holds.", False)
    add_command(
        "archive",
        "Write the archives of the programs and of the C library.",
        True,
        built="the folder of cargo's release build",
        dist="the folder to write to",
    )
    add_command(
        "load",
        "Install each of a target's files as a user would, and call a tool through it.",
        True,
        dist="the folder that .ci/dist has filled",
    )
    add_command(
        "gather",
        "Put all files together, and add the NuGet package and checksums.",
        False,
        parts="the folder that holds a folder for each target, and one for the crates",
        release="a new folder to write to",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    match arguments.command:
        case "wheel-platform":
            # Windows would end the line with a carriage return, which a shell keeps.
            print(TARGETS[arguments.target].wheel_platform, end="")
        case "notices":
            write_notices()
        case "archive":
            write_archives(TARGETS[arguments.target], arguments.built, arguments.dist)
        case "load":
            load(TARGETS[arguments.target], arguments.dist)
        case "gather":
            gather(arguments.parts, arguments.release)


try:
    main()
except (ReleaseError, OSError, subprocess.SubprocessError) as error:
    sys.exit(f"error: {error}")
