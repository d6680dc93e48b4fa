"""Makes the add-on's zip from one wheel for each platform. Usage: python pack.py WHEEL... ZIP"""

import json
import runpy
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

ADD_ON = Path(__file__).with_name("gangway_blender")
MANIFEST = "blender_manifest.toml"

# An import would run the add-on's `__init__.py`, which needs Blender.
platform_of_wheel = runpy.run_path(str(ADD_ON / "wheel.py"))["platform_of_wheel"]


def manifest(wheels: list[Path]) -> str:
    for wheel in wheels:
        if not (wheel.is_file() and wheel.match("mcp_gangway-*.whl")):
            raise ValueError(f"{wheel} is not a wheel of mcp-gangway")
    versions = {wheel.name.split("-")[1] for wheel in wheels}
    platforms = sorted({platform_of_wheel(wheel) for wheel in wheels})
    if len(versions) > 1 or len(platforms) < len(wheels):
        raise ValueError("Give wheels of one version, and only one for each platform")
    fields = {
        "version": versions.pop(),
        "platforms": platforms,
        "wheels": [f"./wheels/{wheel.name}" for wheel in wheels],
    }
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in fields.items()]
    return "".join(lines) + (ADD_ON / MANIFEST).read_text()


def pack(wheels: list[Path], zip_path: Path) -> None:
    text = manifest(wheels)
    # Blender before 4.2 needs the folder, and later versions accept it.
    with ZipFile(zip_path, "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"{ADD_ON.name}/{MANIFEST}", text)
        for file in sorted(ADD_ON.glob("*.py")):
            archive.write(file, f"{ADD_ON.name}/{file.name}")
        for wheel in wheels:
            archive.write(wheel, f"{ADD_ON.name}/wheels/{wheel.name}")


if __name__ == "__main__":
    # Without the check of its ending, a forgotten ZIP would overwrite the last wheel.
    if len(sys.argv) < 3 or not sys.argv[-1].endswith(".zip"):
        sys.exit(__doc__)
    try:
        pack([Path(it) for it in sys.argv[1:-1]], Path(sys.argv[-1]))
    except ValueError as error:
        sys.exit(str(error))
