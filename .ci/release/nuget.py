"""The NuGet package, which holds the native files of every target."""

import shutil
import tempfile
import zipfile
from pathlib import Path

from archives import unpack
from desk import APPS, Desk, find, run
from notices import require_notices, write_notices
from targets import CHECKOUT, NUGET_PACKAGE, TARGETS, ReleaseError, Target


def make_package(release: Path) -> None:
    """Packs the files of the release's archives, and loads the package."""
    package = release / NUGET_PACKAGE
    write_notices()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        folders = {
            target.dotnet_runtime: _native_files(target, release, scratch)
            for target in TARGETS.values()
        }
        given = [f"{runtime}={folder}" for runtime, folder in folders.items()]
        run([CHECKOUT / "bridge/dotnet/pack", release, *given])
        _require_native_files(package, folders)
        require_notices(package)
        _load(package, scratch / "app")


def _native_files(target: Target, release: Path, scratch: Path) -> Path:
    folder = scratch / target.dotnet_runtime
    folder.mkdir()
    shutil.copy(unpack(release / target.library_archive, scratch) / target.library, folder)
    programs = unpack(release / target.programs_archive, scratch)
    shutil.copy(programs / target.program("gangway"), folder)
    return folder


def _require_native_files(package: Path, folders: dict[str, Path]) -> None:
    """Fails unless the package holds exactly the released native files. Those of other systems
    cannot run here, so they have to be the very files that were tested there."""
    with zipfile.ZipFile(package) as zipped:
        for runtime, folder in folders.items():
            for file in folder.iterdir():
                name = f"runtimes/{runtime}/native/{file.name}"
                if name not in zipped.namelist() or zipped.read(name) != file.read_bytes():
                    raise ReleaseError(f"{package.name} does not have the released {name}")


def _load(package: Path, folder: Path) -> None:
    shutil.copytree(APPS / "dotnet", folder)
    dotnet = find("dotnet")
    build = ["build", "--verbosity", "quiet", "--output", "out"]
    # NuGet's own cache could hold an earlier package of this version.
    sources = {"RestoreSources": str(package.parent), "NUGET_PACKAGES": str(folder / "packages")}
    run([dotnet, *build], cwd=folder, **sources)
    desk, app = Desk(folder), [dotnet, "out/Hail.dll"]
    child = desk.output([*app, "child"])
    with desk.running("hail", app):
        desk.set_up_and_call(Path(child))
