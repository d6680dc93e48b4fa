"""Puts the files of all targets into one folder, which is then the whole release."""

import hashlib
import shutil
import tarfile
from pathlib import Path

from nuget import make_package
from targets import CRATES, NPM_WRAPPER, TARGETS, ReleaseError, require_exactly


def gather(parts: Path, release: Path) -> None:
    expected = {triple: target.files for triple, target in TARGETS.items()} | {"crates": CRATES}
    require_exactly(list(expected), parts)
    for part, names in expected.items():
        require_exactly(names, parts / part)
    _require_one_wrapper([parts / triple / NPM_WRAPPER for triple in TARGETS])

    release.mkdir(parents=True)
    for part, names in expected.items():
        for name in names:
            if not (release / name).exists():
                shutil.copyfile(parts / part / name, release / name)
    make_package(release)

    # The checksums come last, so a folder that has them is complete.
    lines = [f"{_sha256(file)}  {file.name}\n" for file in sorted(release.iterdir())]
    (release / "SHA256SUMS").write_text("".join(lines))
    print(f"{release} holds the release: {len(lines)} files and their checksums.")


def _require_one_wrapper(tarballs: list[Path]) -> None:
    """Fails unless all targets have built the same package `mcp-gangway`. Each target has tested
    its own copy, and only one copy can be published."""
    first = _contents(tarballs[0])
    for tarball in tarballs[1:]:
        differing = {name for name, _ in first.items() ^ _contents(tarball).items()}
        if differing:
            raise ReleaseError(f"{tarball} and {tarballs[0]} differ in {sorted(differing)}")


def _contents(tarball: Path) -> dict[str, bytes]:
    with tarfile.open(tarball) as tar:
        return {member.name: file.read() for member in tar if (file := tar.extractfile(member))}


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
