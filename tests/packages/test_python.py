"""The Python package, from the wheel and from Git, each in a bare virtual environment."""

import email
import re
import sys

import pytest
from main_job import (
    ROOT,
    check_backends,
    check_command,
    check_example,
    is_stripped,
    newest_package,
    run,
)

from tools.libraries import binaries_in, loaded_by


def install(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", requirement, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), newest_package("*.whl"))


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    """This compiles the last commit."""
    return install(tmp_path_factory.mktemp("git"), f"git+{ROOT.as_uri()}")


def site_of(environment):
    return next(environment.glob("lib/python*/site-packages"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs(source, job, request):
    environment = request.getfixturevalue(source)
    package = site_of(environment) / "foveal"
    check_example(job, environment / "bin/python", "classify.py")
    check_command(job, environment / "bin/foveal")
    check_backends(environment / "bin/foveal", next(package.rglob("libfoveal.so.0")).parent)
    versions = (
        "import foveal as f, importlib.metadata as m; print(f.__version__, m.version('foveal'))"
    )
    built, declared = run(environment / "bin/python", "-c", versions, cwd=job).split()
    assert built == declared
    assert all(map(is_stripped, binaries_in(package)))
    for name in run("git", "ls-files", cwd=ROOT / "python/foveal").splitlines():
        assert (package / name).exists()


def test_the_wheel_loads_only_its_own_libraries_and_the_systems_base(wheel):
    site = site_of(wheel)
    loaded = set().union(*map(loaded_by, binaries_in(site / "foveal")))
    assert {path.relative_to(site).parts[0] for path in loaded} == {"foveal", "foveal.libs"}
    assert not [path for path in loaded if re.match("lib(cu|nv|OpenCL)", path.name)]


def test_the_wheel_has_a_notice_for_each_library_in_it(wheel):
    (info,) = site_of(wheel).glob("foveal-*.dist-info")
    listed = email.message_from_string((info / "METADATA").read_text()).get_all("License-File")
    assert listed == ["LICENSE", "LICENSE.third-party"]
    notices = (info / "licenses/LICENSE.third-party").read_text()
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices
    for library in (site_of(wheel) / "foveal.libs").iterdir():
        original = re.sub(r"-\w{8}\.so", ".so", library.name)
        package = run("dpkg-query", "--search", f"*/{original}").partition(": ")[0]
        source = run("dpkg-query", "--show", "--showformat=${source:Package}", package)
        assert f"======== {source} " in notices
