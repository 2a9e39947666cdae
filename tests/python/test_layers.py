"""Includes point down the table of layers in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def includes_under(folder):
    for path in (ROOT / folder).rglob("*"):
        if path.suffix in (".h", ".hpp", ".c", ".cc"):
            for name in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), name


def test_no_layer_includes_one_above_it():
    table = (ROOT / "docs" / "architecture.md").read_text()
    layers = re.findall(r"^\| `src/(\w+)/` \|", table, re.MULTILINE)
    assert set(layers) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    upward = [
        (path, name)
        for depth, layer in enumerate(layers)
        for path, name in includes_under(f"src/{layer}")
        if name in layers[:depth]
    ]
    assert upward == []


def test_front_ends_and_plug_ins_see_only_the_public_headers():
    private = [
        (path, name)
        for folder in ("cli", "python", "plugins", "examples", "include")
        for path, name in includes_under(folder)
        if (ROOT / "src" / name).is_dir()
    ]
    assert private == []
