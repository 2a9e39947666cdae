"""The shared libraries that a binary loads, and the Debian packages that they come from."""

import re
import subprocess
from pathlib import Path

# The manylinux policy lets a wheel count on these.
BASE = re.compile(r"ld-linux|lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+|z)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def binaries_in(folder: Path) -> list[Path]:
    """The programs and shared libraries below it."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def loaded_by(binary: Path) -> set[Path]:
    """Directly or not, leaving out those that every system has."""
    found = re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", output_of("ldd", binary), re.MULTILINE)
    if missing := [name for name, path in found if path == "not found"]:
        raise FileNotFoundError(f"{binary} needs {', '.join(missing)}")
    return {Path(path).resolve() for name, path in found if not BASE.match(name)}


def package_of(library: Path) -> str:
    # dpkg may know the file under /lib or under /usr/lib, which are one folder.
    return output_of("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}").split(
        ":"
    )[0]
