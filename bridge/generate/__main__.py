"""Writes the bindings' generated files. `.ci/generate` runs it, with the schemas on stdin."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import csharp
import header
import python
import typescript


def formatted(source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "generated.py"]
    return subprocess.check_output(command, input=source, text=True)


def main(cbindgen: str, flags: list[str]) -> int:
    bridge, schemas = Path(__file__).resolve().parent.parent, json.load(sys.stdin)
    package, declarations = bridge / "python/src/mcp_gangway", header.write(cbindgen)
    handle = (package / "_bridge.py").read_text()
    files = {
        bridge / "c/include/gangway.h": declarations,
        bridge / "dotnet/src/Generated/Abi.cs": csharp.abi(declarations),
        bridge / "dotnet/src/Generated/Data.cs": csharp.data(schemas),
        bridge / "node/src/generated.ts": typescript.types(schemas),
        package / "_abi.py": formatted(python.abi(declarations, schemas)),
        package / "_data.py": formatted(python.data_classes(schemas["got"])),
        package / "_bridge.py": python.with_option_docs(handle, schemas["given"]["BridgeOptions"]),
    }
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        if flags == ["--check"]:
            print(f"{path} is out of date; run .ci/generate.", file=sys.stderr)
        else:
            path.write_text(files[path])
    return int(bool(stale) and flags == ["--check"])


sys.exit(main(sys.argv[1], sys.argv[2:]))
