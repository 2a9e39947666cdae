"""The examples in the README and docs/ run, each page from top to bottom, and its links hold."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tools import photos

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# `make check-dist` and `make check-ray` run what these show.
PAGES_WITH_OWN_CHECKS = ("installing.md", "ray.md")
# The others install or build Foveal.
COMMANDS = ("foveal ", "cc ", "make -C ")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith(COMMANDS)]


def as_program(fragments):
    """Includes come first, and statements go in `main`."""
    lines = "".join(fragments).splitlines()
    includes = [line for line in lines if line.startswith("#include")]
    rest = "\n".join(line for line in lines if line not in includes)
    is_definitions = re.search(r"^int \w+\(", rest, re.MULTILINE)
    body = f"{rest}\nint main() {{}}" if is_definitions else f"int main() {{\n{rest}\n}}"
    return "\n".join([*includes, body])


@pytest.fixture
def desk(tmp_path, demo_folder, test_data, build_folder):
    """A checkout after `make demo`, with the files that stand for the reader's own."""
    shutil.copytree(demo_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").mkdir()
    links = {
        "build/demo": demo_folder,
        "build/release": build_folder,
        "examples": ROOT / "examples",
        "include": ROOT / "include",
        "kws.tflite": test_data / "models" / "mlperf_kws_int8.tflite",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    for index, name in enumerate(photos.VARIED[:4]):
        folder = tmp_path / "photos" / ("cats", "others")[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        Image.open(photos.photo_path(name)).convert("RGB").save(folder / f"{index}.jpg")
    processor = {"do_resize": True, "size": {"height": 224, "width": 224}, "resample": 2}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page.name not in PAGES_WITH_OWN_CHECKS
        and (commands(page) or blocks(page, "(?:python|c|cpp)"))
    ],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, desk, build_folder):
    environment = os.environ | {
        "PATH": f"{build_folder}:{os.environ['PATH']}",
        "PYTHONPATH": str(build_folder / "python"),
        "LD_LIBRARY_PATH": str(build_folder),
    }

    def run(line):
        done = subprocess.run(line, shell=True, cwd=desk, env=environment, capture_output=True)
        assert done.returncode == 0, f"{line}\n{done.stderr.decode()}"

    for line in commands(page):
        run(line)
    if code := blocks(page, "python"):
        (desk / "page.py").write_text("".join(code))
        run(f"{sys.executable} page.py")
    for language, compiler in (("c", "cc"), ("cpp", "c++ -std=c++20")):
        if fragments := blocks(page, language):
            (desk / f"page.{language}").write_text(as_program(fragments))
            generated = " ".join(map(str, desk.glob("out/*.c")))
            flags = "-Iinclude -Iout -Lbuild/release -lfoveal -lm"
            run(f"{compiler} page.{language} {generated} {flags} -o page && ./page")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
