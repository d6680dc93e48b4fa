"""Picks this computer's wheel and unpacks it, which Blender itself does only from 4.2 on."""

import platform
import tempfile
from pathlib import Path
from zipfile import ZipFile

ADD_ON = Path(__file__).parent

# Blender's name for each word that a wheel's tag or Python may use.
SYSTEMS = {"linux": "linux", "macos": "macos", "darwin": "macos", "win": "windows"}
PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def platform_of(tag: str) -> str:
    """Blender's name for a platform, such as `windows-x64` for `win_amd64`."""
    for word, system in SYSTEMS.items():
        for ending, processor in PROCESSORS.items():
            if word in tag and tag.endswith(ending):
                return f"{system}-{processor}"
    raise ValueError(f"Blender has no name for the platform {tag}")


def platform_of_wheel(wheel: Path) -> str:
    return platform_of(wheel.stem.split("-")[-1])


def unpack() -> None:
    """Puts the package `mcp_gangway` into the add-on, unless it is there."""
    package = ADD_ON / "mcp_gangway"
    if package.exists():
        return
    here = platform_of(f"{platform.system()}_{platform.machine()}".lower())
    wheels = {platform_of_wheel(it): it for it in ADD_ON.glob("wheels/*.whl")}
    if here not in wheels:
        raise ImportError(f"This zip has no wheel for {here}; give one to pack.py")
    # Unpack into a temporary folder and then rename, so that neither a crash nor a second Blender
    # that starts meanwhile leads to a half-unpacked package.
    with ZipFile(wheels[here]) as wheel, tempfile.TemporaryDirectory(dir=ADD_ON) as draft:
        wheel.extractall(draft)
        try:
            Path(draft, package.name).rename(package)
        except OSError:
            if not package.exists():
                raise
