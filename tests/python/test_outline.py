"""The outline of a model, and its page."""

import html
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_cases import f32, i64, load, model_of, normal, parse

import foveal

ODD_NAMES = [
    "</script><script>document.title = 'taken'</script>",
    "<!--<script>",
    "\"'><img src=x onerror=\"document.title = 'taken'\">",
    "a\\b\u2028&amp; ${x} @report@ 猫",
    "__proto__",
]


def layers():
    model = parse(
        """g(float[1, 8, h, w] x) => (y) {
            [conv] a = Conv<pads = [1, 1, 1, 1]>(x, filters)
            [norm] b = BatchNormalization(a, scales, shifts, shifts, scales)
            [relu] c = Relu(b)
            [flat] d = Flatten<axis = 3>(c)
            [twice] k = Add(matrix, matrix)
            [dense] e = MatMul(d, k)
            [div] f = Div(e, root)
            [erf] g = Erf(f)
            [add] h = Add(g, one)
            [mul] i = Mul(e, h)
            [half] j = Mul(i, half)
            [soft] y = Softmax(j)
        }""",
        filters=normal(8, 8, 3, 3),
        scales=np.abs(normal(8)),
        shifts=normal(8),
        matrix=normal(16, 32),
        root=f32(2**0.5)[0],
        one=f32(1)[0],
        half=f32(0.5)[0],
    )
    return model, {"x": normal(1, 8, 16, 16)}


def subgraphs():
    model = parse(
        """g(float[4] x, bool flag) => (y) {
            [choose] a = If(flag) <
                then_branch = up() => (t) { [exp] t = Exp(x) },
                else_branch = down() => (e) { [twice] e = Concat<axis = 0>(x, x) }>
            [repeat] y = Loop(trips, , a) <
                body = trip(int64 i, bool more, float[] s) => (again, next) {
                    again = Identity(more)
                    [tanh] next = Tanh(s)
                }>
        }""",
        trips=i64(100)[0],
    )
    return model, {"x": normal(4), "flag": np.array(True)}


def odd_names():
    feed = {ODD_NAMES[0]: normal(4)}
    nodes = [helper.make_node("Sin", [a], [b], name=b) for a, b in pairwise(ODD_NAMES)]
    return model_of(nodes, feed, ODD_NAMES[-1:]), feed


def tangle(count=3000):
    """Its edges are too long and too many for all of them to be routed."""
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Add", [f"t{i}", f"t{random.integers(i + 1)}"], [f"t{i + 1}"])
        for i in range(count)
    ]
    return model_of(nodes, {"t0": normal(4)}, [f"t{count}"]), None


def outline_of(case):
    model, feeds = case()
    return load(model).outline(feeds=feeds, runs=1)


def covered(report):
    """The names of each kernel's nodes."""
    kernels = [kernel for step in report["steps"] for kernel in step["kernels"]]
    return [[report["nodes"][i]["name"] for i in kernel["nodes"]] for kernel in kernels]


def test_kernels_name_the_nodes_that_were_fused_into_them():
    report = outline_of(layers)
    assert ["conv", "norm", "relu"] in covered(report)
    assert ["dense", "div", "erf", "add", "mul", "half"] in covered(report)
    assert covered(report)[-1] == ["soft"]
    folded = next(node for node in report["nodes"] if node["name"] == "twice")
    assert not folded["in_place"] and not any("twice" in names for names in covered(report))


def test_the_steps_are_those_of_the_profile():
    model, feeds = layers()
    loaded = load(model)
    profile, outline = loaded.profile(feeds, runs=1), loaded.outline(feeds=feeds, runs=1)
    for timed, step in zip(profile["steps"], outline["steps"], strict=True):
        assert timed["kernel"] == " > ".join(kernel["name"] for kernel in step["kernels"])
        assert timed["multiply_adds"] == step["multiply_adds"]
        assert step["microseconds"] > 0 and step["device"] == "cpu"


def test_buffers_fit_the_workspace_and_never_meet():
    model, feeds = layers()
    (stage,) = outline_of(layers)["stages"]
    assert stage["workspace_bytes"] == load(model).inspect(feeds=feeds)["workspace_bytes"]
    assert len(stage["buffers"]) > 1
    for a in stage["buffers"]:
        assert stage["scratch_bytes"] <= a["offset"] <= stage["workspace_bytes"] - a["bytes"]
    for a, b in combinations(sorted(stage["buffers"], key=lambda each: each["offset"]), 2):
        at_once = a["first_step"] <= b["last_step"] and b["first_step"] <= a["last_step"]
        assert not at_once or a["offset"] + a["bytes"] <= b["offset"]


def test_subgraphs_have_their_nodes_types_and_steps():
    report = outline_of(subgraphs)
    nodes = {node["name"]: node for node in report["nodes"]}
    assert {part["name"] for part in nodes["choose"]["subgraphs"]} == {"then_branch", "else_branch"}
    body = report["graphs"][nodes["repeat"]["subgraphs"][0]["graph"]]
    assert [report["nodes"][i]["operator"] for i in body["nodes"]] == ["Identity", "Tanh"]
    assert report["tensors"][nodes["tanh"]["outputs"][0]]["type"] == "float32[4]"
    ran = {name for names in covered(report) for name in names}
    assert {"exp", "tanh"} <= ran and "twice" not in ran


def test_without_every_input_nothing_is_run():
    report = load(layers()[0]).outline({"x": (1, 8, 4, 16)})
    assert report["steps"] == report["stages"] == []
    (output,) = report["graphs"][0]["outputs"]
    assert report["tensors"][output]["type"] == "float32[32, 32]"
    assert report["nodes"][0]["attributes"] == {"pads": "[1, 1, 1, 1]"}


@pytest.mark.skipif(
    not any(device.name == "opencl:0" for device in foveal.devices()), reason="needs OpenCL"
)
def test_steps_say_where_they_ran():
    model = parse(
        """g(float[4, 32] x) => (y) {
            [dense] a = MatMul(x, matrix)
            [relu] b = Relu(a)
            [unique] y = Unique(b)
        }""",
        matrix=normal(32, 4),
    )
    loaded, feeds = load(model, device="opencl:0"), {"x": normal(4, 32)}
    report = loaded.outline(feeds=feeds, runs=1)
    assert len(report["steps"]) == len(loaded.profile(feeds, runs=1)["steps"])
    assert (report["steps"][0]["device"], covered(report)[0]) == ("opencl:0", ["dense", "relu"])
    assert any(step["device"] == "cpu" and step["reason"] for step in report["steps"])
    stage = report["stages"][0]
    assert max(b["offset"] + b["bytes"] for b in stage["buffers"]) <= stage["workspace_bytes"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.tags:
            self.texts.setdefault(self.tags[-1][1].get("id"), data)


def test_names_stay_text_and_the_page_needs_nothing_else():
    model, feeds = odd_names()
    text = load(model).outline_html(feeds=feeds, runs=1)
    page = Page(text)
    assert page.tags == Page(load(layers()[0]).outline_html({"x": (1, 8, 4, 16)})).tags
    report = json.loads(page.texts["report"])
    assert [node["name"] for node in report["nodes"]] == ODD_NAMES[1:]
    for _, attributes in page.tags:
        assert "src" not in attributes and attributes.get("href", "#").startswith("#")
    assert "default-src 'none'" in text and "innerHTML" not in text


def test_the_command(build_folder, tmp_path):
    onnx.save(layers()[0], tmp_path / "net.onnx")

    def inspect(*words):
        line = [build_folder / "foveal", "inspect", tmp_path / "net.onnx", *words]
        done = subprocess.run([*line, "--html", tmp_path / "net.html"], capture_output=True)
        assert done.returncode == 0, done.stderr
        text = (tmp_path / "net.html").read_text()
        assert str(tmp_path) not in text
        return json.loads(Page(text).texts["report"]), done.stderr.decode()

    report, errors = inspect("--shape", "1x8x16x16")
    assert (report["name"], errors) == ("net.onnx", "") and report["steps"]
    # With 1 for each open extent, it cannot run.
    report, errors = inspect()
    assert len(report["nodes"]) == 12 and not report["steps"] and "--shape" in errors


@pytest.mark.skipif(not shutil.which("chromium"), reason="`make check-page` installs a browser")
@pytest.mark.parametrize("case", [layers, subgraphs, odd_names, tangle])
def test_in_a_browser(case, tmp_path):
    model, feeds = case()
    loaded = load(model)
    report = loaded.outline(feeds=feeds, runs=1)
    user = Path(__file__).with_name("outline_user.js").read_text()
    text = loaded.outline_html(feeds=feeds, runs=1)
    (path := tmp_path / "page.html").write_text(f"{text}<script>{user}</script>")
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking"
    flags += " --disable-component-update --no-first-run --window-size=1400,900 --dump-dom"
    line = ["chromium", *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    line += [f"--user-data-dir={tmp_path}/profile", path.as_uri()]
    dom = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stdout

    seen = json.loads(html.unescape(re.search(r"<output>({.*})</output>", dom)[1]))
    assert seen == {
        "errors": [],
        "title": "the model in memory · Foveal",
        "images": 0,
        "drawnNodes": len(report["nodes"]),
        "overlaps": 0,
        "upwardEdges": 0,
        "found": report["nodes"][0]["name"],
        "clicked": report["nodes"][-1]["name"],
        "panned": 50,
        "zoomedIn": True,
        "hasInk": True,
        "rows": len(report["steps"]),
        "buffers": sum(len(stage["buffers"]) for stage in report["stages"]),
    }
