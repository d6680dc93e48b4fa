"""Installs each file of one target outside the checkout, and calls a tool through it."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from archives import unpack
from desk import APPS, Desk, find, run
from notices import require_notices
from targets import CHECKOUT, NPM_WRAPPER, Target, require_exactly


def load(target: Target, dist: Path) -> None:
    require_exactly(target.files, dist)
    for name in set(target.files) - {NPM_WRAPPER}:
        require_notices(dist / name)
    for load_files in (_load_programs, _load_library, _load_npm_packages, _load_wheel):
        # Windows may hold a program's file for a moment after the program has ended.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            load_files(target, dist, Path(scratch).resolve())
    print(f"Each file for {target.triple} works.")


def _load_programs(target: Target, dist: Path, scratch: Path) -> None:
    folder = unpack(dist / target.programs_archive, scratch)
    bridge = folder / target.program("gangway-bridge")
    desk = _desk_with_sdk(scratch)
    with desk.running("hail", [bridge, "serve", "hail", "--", find("node"), APPS / "server.cjs"]):
        desk.set_up_and_call(folder / target.program("gangway"))


def _load_library(target: Target, dist: Path, scratch: Path) -> None:
    folder = unpack(dist / target.library_archive, scratch)
    app = folder / target.program("counter")
    if target.system == "windows":
        compiler = ["clang", f"--target={target.triple}"]
    else:
        compiler = ["cc", f"-Wl,-rpath,{folder}"]
    source = CHECKOUT / "bridge/c/examples/counter.c"
    run([*compiler, "-I", folder, source, folder / target.link_library, "-o", app])
    child = unpack(dist / target.programs_archive, scratch) / target.program("gangway")
    desk = Desk(scratch)
    with desk.running("counter", [app]):
        desk.expect('"count": 1', [child, "call", "counter", "count"])


def _load_npm_packages(target: Target, dist: Path, scratch: Path) -> None:
    (scratch / "package.json").write_text("{}")
    tarballs = [dist / NPM_WRAPPER, dist / target.npm_package]
    options = ["--offline", "--no-audit", "--cache", str(scratch / "cache")]
    run([find("npm"), "install", *options, *tarballs], cwd=scratch)
    for name in ("app.cjs", "server.cjs"):
        shutil.copy(APPS / name, scratch)
    node, desk = find("node"), _desk_with_sdk(scratch)
    child = desk.output([node, "--print", "require('mcp-gangway').childBinary()"])
    with desk.running("hail", [node, "app.cjs"]):
        desk.set_up_and_call(Path(child))


def _load_wheel(target: Target, dist: Path, scratch: Path) -> None:
    run([sys.executable, "-m", "venv", scratch / "env"])
    python = scratch / "env" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    run([python, "-m", "pip", "install", "--quiet", "--no-index", dist / target.wheel])
    desk = Desk(scratch)
    child = desk.output([python, "-c", "import mcp_gangway; print(mcp_gangway.child_binary())"])
    with desk.running("hail", [python, APPS / "app.py"]):
        desk.set_up_and_call(Path(child))


def _desk_with_sdk(scratch: Path) -> Desk:
    """A desk on which Node finds missing packages, such as the MCP SDK, in the checkout."""
    return Desk(scratch, NODE_PATH=str(CHECKOUT / "node_modules"))
