"""Packs a finished build as a wheel that holds the libraries it needs. Nothing is compiled."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from tools.libraries import binaries_in, loaded_by, output_of, package_of

ROOT = Path(__file__).parents[1]


def python_notices() -> str:
    """Of the packages whose headers the extension module is compiled with."""
    nanobind = metadata.distribution("nanobind")
    robin_map = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")))
    texts = {
        "nanobind": nanobind.read_text("licenses/LICENSE"),
        "robin-map": robin_map.read_text("utf-8").partition("*/")[0] + "*/\n",
        "NumPy": metadata.distribution("numpy").read_text("licenses/LICENSE.txt"),
    }
    if missing := [name for name, text in texts.items() if not text]:
        raise FileNotFoundError(f"cannot find the licence of {', '.join(missing)}")
    return "".join(f"\n======== {name} ========\n\n{text}" for name, text in texts.items())


def stage(build: Path, project: Path) -> None:
    """Makes a project whose Python package holds its binaries already."""
    package = project / "python" / "foveal"
    shutil.copytree(ROOT / "python" / "foveal", package)
    for name in ("pyproject.toml", "CMakeLists.txt", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    output_of(
        "cmake", "--install", build, "--component=python", "--strip", "--prefix", package.parent
    )
    loaded = {library for binary in binaries_in(package) for library in loaded_by(binary)}
    bundled = [package_of(library) for library in loaded if not library.is_relative_to(package)]
    notices = output_of(ROOT / "tools" / "notices", *bundled) + python_notices()
    (project / "LICENSE.third-party").write_text(notices, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.wheel", description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("output", type=Path, help="the folder for the wheel")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve()
        stage(args.build, project)
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
        pip += ["--config-settings=wheel.cmake=false", "--config-settings=wheel.platlib=true"]
        subprocess.run([*pip, "--wheel-dir", project, project], check=True)
        (wheel,) = project.glob("*.whl")
        # It tags the wheel with the earliest manylinux that has every symbol that the binaries use.
        repair = [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", args.output, wheel]
        subprocess.run(repair, check=True)


if __name__ == "__main__":
    main()
