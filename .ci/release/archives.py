"""The archives of the programs and of the C library."""

import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

from notices import NOTICES
from targets import CHECKOUT, Target

LICENCES = [CHECKOUT / "LICENSE-APACHE", CHECKOUT / "LICENSE-MIT", NOTICES]


def write_archives(target: Target, built: Path, dist: Path) -> None:
    dist.mkdir(parents=True, exist_ok=True)
    programs = [built / target.program(name) for name in ("gangway", "gangway-bridge")]
    guide = Path(__file__).with_name("README.txt")
    _write(dist / target.programs_archive, [*programs, guide, *LICENCES])
    libraries = [built / name for name in sorted({target.library, target.link_library})]
    header = CHECKOUT / "bridge/c/include/gangway.h"
    _write(dist / target.library_archive, [*libraries, header, *LICENCES])


def unpack(archive: Path, into: Path) -> Path:
    """Unpacks one of the archives, and returns the folder that holds its files."""
    folder = into / _stem(archive)
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, folder)
    else:
        subprocess.run(["tar", "-xzf", archive, "-C", into], check=True)
    return folder


def _write(archive: Path, files: list[Path]) -> None:
    """Writes an archive. Only a tar gets a top folder, since Windows unpacks a zip into a new
    folder and tar does not."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
            for file in files:
                zipped.write(file, file.name)
    else:
        with tarfile.open(archive, "w:gz", dereference=True) as tar:
            for file in files:
                tar.add(file, f"{_stem(archive)}/{file.name}", filter=_without_owner)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Clears a file's owner. When root unpacks the archive, tar would otherwise give the file to
    whoever has the builder's user id."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _stem(archive: Path) -> str:
    return archive.name.partition(".")[0]
