"""The packages for C and C++: what `cmake --install` gives, and the .deb."""

import re
import shlex
from pathlib import Path

import pytest
from main_job import (
    BUILD,
    ROOT,
    check_backends,
    check_command,
    check_example,
    is_stripped,
    newest_package,
    run,
)

from tools.libraries import binaries_in, loaded_by, package_of

CONSUMER = Path(__file__).with_name("consumer")
VERSION = re.search(r"\d+\.\d+\.\d+", run(BUILD / "foveal", "--version"))[0]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after installing, so no path in it can be absolute."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def deb():
    return newest_package("*.deb")


@pytest.fixture(scope="module")
def unpacked(deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


def library_folder(prefix):
    return next(prefix.rglob("libfoveal.so")).parent


def needed_by(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", binary))


def configure(folder, status=0, **variables):
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    return run("cmake", "-G", "Ninja", "-S", CONSUMER, "-B", folder, *definitions, status=status)


def pkg_config(prefix, *options):
    path = library_folder(prefix) / "pkgconfig"
    return shlex.split(run("pkg-config", *options, "foveal", PKG_CONFIG_LIBDIR=path))


@pytest.mark.parametrize("package", ["prefix", "unpacked"])
def test_the_command_runs_on_its_own_library(package, job, request):
    prefix = request.getfixturevalue(package)
    check_command(job, prefix / "bin/foveal")
    check_backends(prefix / "bin/foveal", library_folder(prefix))
    assert library_folder(prefix) / "libfoveal.so.0" in loaded_by(prefix / "bin/foveal")


@pytest.mark.parametrize(("language", "source"), [("C", "classify.c"), ("CXX", "classify.cc")])
def test_cmake_links_either_library(language, source, prefix, job, tmp_path):
    configure(
        tmp_path, language=language, source=job / source, version=VERSION, CMAKE_PREFIX_PATH=prefix
    )
    run("cmake", "--build", tmp_path)
    for program, is_shared in ((tmp_path / "with_foveal", True), (tmp_path / "with_static", False)):
        check_example(job, program)
        assert ("libfoveal.so.0" in needed_by(program)) == is_shared


def test_cmake_refuses_a_version_that_is_not_there(prefix, tmp_path):
    message = configure(tmp_path, 1, language="C", version="1000", CMAKE_PREFIX_PATH=prefix)
    assert f"version: {VERSION}" in message


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("package", ["prefix", "unpacked"])
def test_pkg_config_links_either_library(package, is_shared, job, tmp_path, request):
    prefix = request.getfixturevalue(package)
    assert pkg_config(prefix, "--modversion") == [VERSION]
    if is_shared:
        flags = [*pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{library_folder(prefix)}"]
    else:
        flags = ["-l:libfoveal.a", "-Wl,--as-needed"]
        flags += pkg_config(prefix, "--static", "--cflags", "--libs")
    run("cc", job / "classify.c", *flags, "-o", tmp_path / "classify")
    check_example(job, tmp_path / "classify")
    assert ("libfoveal.so.0" in needed_by(tmp_path / "classify")) == is_shared


def test_both_libraries_export_only_what_the_headers_declare(prefix):
    def defined(*arguments):
        lines = run("nm", "--defined-only", "--extern-only", "--portability", *arguments)
        return {line.split()[0] for line in lines.splitlines() if not line.endswith(":")}

    headers = "".join(path.read_text() for path in (prefix / "include/foveal").glob("*.h"))
    shared = defined("--dynamic", library_folder(prefix) / "libfoveal.so")
    archive = library_folder(prefix) / "libfoveal.a"
    assert shared <= set(re.findall(r"FOVEAL_API[^;(]*\b(foveal_\w+)\(", headers))
    assert defined(archive) == shared
    assert "COMDAT" not in run("readelf", "--section-groups", archive)


def test_the_deb_depends_on_what_it_loads(deb, unpacked):
    depends = run("dpkg-deb", "--field", deb, "Depends").split(",")
    for binary in binaries_in(unpacked):
        assert is_stripped(binary)
        names = tuple(name.partition(".so")[0] + ".so" for name in needed_by(binary))
        direct = [path for path in loaded_by(binary) if path.name.startswith(names)]
        packages = {package_of(path) for path in direct if not path.is_relative_to(unpacked)}
        assert packages <= {entry.split()[0] for entry in depends}
    assert f"Inst foveal ({VERSION} " in run("apt-get", "install", "--simulate", "--reinstall", deb)


def test_the_deb_has_the_notices_of_what_is_compiled_in(unpacked):
    notices = (unpacked / "share/doc/foveal/copyright").read_text()
    for source in ("cli11", "highway", "kissfft", "nlohmann-json3", "protozero", "xxhash"):
        assert f"======== {source} " in notices


def test_the_checkout_serves_without_installing(job, tmp_path):
    flags = [f"-I{ROOT / 'include'}", f"-L{BUILD}", "-lfoveal", f"-Wl,-rpath,{BUILD}"]
    run("cc", job / "classify.c", *flags, "-o", tmp_path / "classify")
    check_example(job, tmp_path / "classify")
    # Building this would compile the library again.
    configure(tmp_path / "build", language="C", source=job / "classify.c", checkout=ROOT)
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()
