"""Builds the size benchmark's app for each interface.

Each app takes the bridge's options in JSON, runs in the folder that has its inputs, and prints one
line once it is ready. With the option `approve`, it answers each approval with `once`. It has
these tools:

| Tool | Does |
|---|---|
| `echo` | returns `text` |
| `plot`, `place` | take `values` and `things` |
| `write` | may take `things`, and alone is not read-only |
| `text`, `data`, `picture` | return the file of that name, as text, as JSON and as a PNG |
| `steps`, `chatter` | send `count` progress messages, or log messages |
| `hang` | never answers |
| `status` | reads the bridge's status |

It also lists each line of the files `tools` and `resources`. Each resource holds the file `text`.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[2]

EMBEDDED = ("rust", "node", "c", "python", "c#")
ALL = (*EMBEDDED, "hosting", "url")


@dataclass
class Interface:
    name: str
    binaries: Path
    app: list[str | Path]


def build(names: list[str], binaries: Path, scratch: Path) -> list[Interface]:
    builders = {
        "rust": rust,
        "node": node,
        "c": c,
        "python": python,
        "c#": csharp,
        "hosting": rust,
        "url": node,
    }
    apps = {builder: builder(binaries, scratch) for builder in {builders[name] for name in names}}
    return [Interface(name, binaries, apps[builders[name]]) for name in names]


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=CHECKOUT, stdout=sys.stderr, check=True)


def rust(binaries: Path, _: Path) -> list[str | Path]:
    if (binaries / "sizes-app").exists():
        return [binaries / "sizes-app"]
    run("cargo", "build", "--release", "--locked", "-p", "gangway-tests", "--bin", "sizes-app")
    return [CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/sizes-app"]


def node(binaries: Path, scratch: Path) -> list[str | Path]:
    """Lays the package out in the scratch folder, so that the checkout keeps its debug build."""
    script = """
        import * as packages from "./bridge/node/scripts/packages.mjs";
        const [modules, platform] = [process.argv[1], packages.platformOf()];
        packages.compileWrapper();
        packages.layOutWrapper(`${modules}/mcp-gangway`);
        const built = packages.compileNative({});
        packages.layOutPlatform(`${modules}/mcp-gangway-${platform}`, platform, built);
    """
    modules = scratch / "node_modules"
    run("env", f"GANGWAY_BINARIES={binaries}", "node", "--input-type=module", "-e", script, modules)
    (modules / "@modelcontextprotocol").symlink_to(CHECKOUT / "node_modules/@modelcontextprotocol")
    return [shutil.which("node"), shutil.copy(HERE / "app.mjs", scratch)]


def c(binaries: Path, scratch: Path) -> list[str | Path]:
    library = [f"-L{binaries}", f"-Wl,-rpath,{binaries}", "-lgangway_c"]
    run("cc", "-O2", "-Wall", "-Ibridge/c/include", HERE / "app.c", *library, "-o", scratch / "c")
    return [scratch / "c"]


def python(_: Path, scratch: Path) -> list[str | Path]:
    return [sys.executable, shutil.copy(HERE / "app.py", scratch)]


def csharp(binaries: Path, scratch: Path) -> list[str | Path]:
    """Builds the app from the NuGet package, for .NET 8."""
    tests, project = CHECKOUT / "tests/dotnet", scratch / "csharp"
    project.mkdir()
    for file in (HERE / "App.cs", tests / "App.csproj", tests / "Directory.Build.props"):
        shutil.copy(file, project)
    settings = [f"GANGWAY_BINARIES={binaries}", f"NUGET_PACKAGES={scratch}/packages"]
    tool = [tests / "with-toolchain", "env", *settings]
    run(*tool, "bridge/dotnet/pack", scratch / "feed")
    options = ["-c=Release", "-p:TargetFrameworks=net8.0", f"--source={scratch}/feed", "-v=quiet"]
    run(*tool, "dotnet", "build", project, *options)
    toolchain = subprocess.check_output(CHECKOUT / ".ci/dotnet-toolchain", text=True).strip()
    return [f"{toolchain}/lib/dotnet/dotnet", project / "bin/Release/net8.0/App.dll"]


def lay_out_python(binaries: Path, scratch: Path) -> None:
    package = shutil.copytree(CHECKOUT / "bridge/python/src/mcp_gangway", scratch / "mcp_gangway")
    (package / "native").symlink_to(binaries)
