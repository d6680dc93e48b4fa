"""The licences of the libraries that are compiled into the native files."""

import json
import re
import subprocess
import tarfile
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from targets import CHECKOUT, TARGETS, ReleaseError

# Each package takes the files LICENSE-* of the checkout. Git ignores this one.
NOTICES = CHECKOUT / "LICENSE-THIRD-PARTY"

_SHIPPED = ["gangway-child", "gangway-bridge", "gangway-c", "gangway-node"]
_LICENCE_FILE = re.compile(r"(?i)(licen[cs]e|copying|copyright|notice)(?!.*\.(rs|py|sh)$)")
_INTRODUCTION = """\
The programs and libraries of Gangway contain Rust's standard library (MIT OR Apache-2.0) and the
crates below, each on one system at least. The licence files of those crates follow the list.
"""


def write_notices() -> None:
    """Writes one file for all targets, since the NuGet package holds the files of them all."""
    crates = _crates()
    holders = defaultdict(list)
    for name, crate in crates.items():
        for text in _licence_texts(Path(crate["manifest_path"]).parent):
            holders[text].append(name)
    sections = [_INTRODUCTION, "".join(_describe(name, crate) for name, crate in crates.items())]
    sections += [f"{'=' * 80}\n{', '.join(names)}\n\n{text}\n" for text, names in holders.items()]
    NOTICES.write_text("\n".join(sections), encoding="utf-8", newline="\n")


def require_notices(package: Path) -> None:
    """Fails unless an archive or a package holds the file."""
    if zipfile.is_zipfile(package):
        with zipfile.ZipFile(package) as zipped:
            names = zipped.namelist()
    else:
        with tarfile.open(package) as tar:
            names = tar.getnames()
    if not any(name.endswith(NOTICES.name) for name in names):
        raise ReleaseError(f"{package.name} lacks {NOTICES.name}")


def _crates() -> dict[str, dict[str, Any]]:
    """What cargo knows of each crate that is linked on some target, by its name and version."""
    options = [f"--package={name}" for name in _SHIPPED] + [f"--target={it}" for it in TARGETS]
    tree = _cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", *options)
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    known = json.loads(_cargo("metadata", "--format-version=1"))["packages"]
    by_name = {f"{it['name']} v{it['version']}": it for it in known if it["source"]}
    return {name: by_name[name] for name in sorted(linked & by_name.keys())}


def _describe(name: str, crate: dict[str, Any]) -> str:
    """One line of the list. It names the authors, since some crates have no licence file."""
    facts = [crate["license"], *crate["authors"], crate["repository"]]
    return f"{name}: {'; '.join(filter(None, facts))}\n"


def _licence_texts(folder: Path) -> list[str]:
    """The licence files of a crate. Those of the C code that a crate holds lie in subfolders."""
    files = sorted(it for it in folder.rglob("*") if _LICENCE_FILE.match(it.name) and it.is_file())
    texts = (file.read_text(encoding="utf-8", errors="replace").strip() for file in files)
    return list(dict.fromkeys(texts))


def _cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=CHECKOUT).decode()
