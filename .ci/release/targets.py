"""The systems that a release is built for, and the names of its files."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

CHECKOUT = Path(__file__).resolve().parents[2]
_MANIFEST = tomllib.loads((CHECKOUT / "Cargo.toml").read_text(encoding="utf-8"))
VERSION: str = _MANIFEST["workspace"]["package"]["version"]

CRATES = [f"gangway-{name}-{VERSION}.crate" for name in ("protocol", "bridge", "child")]
NPM_WRAPPER = f"mcp-gangway-{VERSION}.tgz"
NUGET_PACKAGE = f"Mcp.Gangway.{VERSION}.nupkg"


class ReleaseError(Exception):
    """A file of the release is missing or does not work."""


@dataclass(frozen=True)
class Target:
    """One system and processor."""

    triple: str
    system: Literal["linux", "macos", "windows"]
    cpu: Literal["x64", "arm64"]
    wheel_platform: str

    def program(self, name: str) -> str:
        """The file name of a program."""
        return f"{name}.exe" if self.system == "windows" else name

    @property
    def library(self) -> str:
        """The file name of the C library."""
        names = {"linux": "libgangway_c.so", "macos": "libgangway_c.dylib"}
        return names.get(self.system, "gangway_c.dll")

    @property
    def link_library(self) -> str:
        """The file that a C program is linked with."""
        return f"{self.library}.lib" if self.system == "windows" else self.library

    @property
    def dotnet_runtime(self) -> str:
        """.NET's name for the target."""
        system = {"macos": "osx", "windows": "win"}.get(self.system, self.system)
        return f"{system}-{self.cpu}"

    @property
    def programs_archive(self) -> str:
        return self._archive("gangway")

    @property
    def library_archive(self) -> str:
        return self._archive("gangway-c")

    @property
    def npm_package(self) -> str:
        system = {"macos": "darwin", "windows": "win32"}.get(self.system, self.system)
        return f"mcp-gangway-{system}-{self.cpu}-{VERSION}.tgz"

    @property
    def wheel(self) -> str:
        return f"mcp_gangway-{VERSION}-py3-none-{self.wheel_platform}.whl"

    @property
    def files(self) -> list[str]:
        """All that .ci/dist writes for the target."""
        archives = [self.programs_archive, self.library_archive]
        return [*archives, NPM_WRAPPER, self.npm_package, self.wheel]

    def _archive(self, name: str) -> str:
        # The name has no version, so that a link to the latest release keeps working.
        ending = "zip" if self.system == "windows" else "tar.gz"
        return f"{name}-{self.system}-{self.cpu}.{ending}"


# The wheels' tags state the oldest glibc and macOS that .ci/dist builds for.
TARGETS = {
    target.triple: target
    for target in [
        Target("x86_64-unknown-linux-gnu", "linux", "x64", "manylinux_2_17_x86_64"),
        Target("aarch64-unknown-linux-gnu", "linux", "arm64", "manylinux_2_17_aarch64"),
        Target("x86_64-apple-darwin", "macos", "x64", "macosx_11_0_x86_64"),
        Target("aarch64-apple-darwin", "macos", "arm64", "macosx_11_0_arm64"),
        Target("x86_64-pc-windows-msvc", "windows", "x64", "win_amd64"),
        Target("aarch64-pc-windows-msvc", "windows", "arm64", "win_arm64"),
    ]
}


def require_exactly(expected: list[str], folder: Path) -> None:
    """Fails unless the folder holds these files and no others."""
    found = {path.name for path in folder.iterdir()}
    missing, stray = sorted(set(expected) - found), sorted(found - set(expected))
    faults = [f"{name} is missing" for name in missing]
    faults += [f"{name} is no file of version {VERSION}" for name in stray]
    if faults:
        raise ReleaseError(f"in {folder}, {'; '.join(faults)}")
