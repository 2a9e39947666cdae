"""The `foveal` command and the examples."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_cases import assert_same, f32, model_of, normal, parse
from PIL import Image

import foveal
from tools import photos

# Its three scores are the means of the channels.
COLOURS = "g(float[1, 3, h, w] x) => (y) { means = GlobalAveragePool(x) y = Flatten(means) }"
SCALE = "g(float[n, 2] x, float k) => (y) { a = Log(x) y = Mul(a, k) }"
NAMES = ["red", "green, pale", "blue's"]


@pytest.fixture
def command(build_folder, tmp_path, monkeypatch):
    """Runs a command line among some sample files; gives its output, or its error if it fails."""
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(COLOURS), "colours.onnx")
    onnx.save(parse(SCALE), "scale.onnx")
    np.save("x.npy", f32([1, 2], [0, 4]))
    Image.new("RGB", (12, 8), (100, 102, 101)).save("green.png")
    Path("labels.txt").write_text("\n".join(NAMES))

    def run(line, status=0):
        words = [build_folder / "foveal", *shlex.split(line)]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return run


def save_identity(array, outputs=("y",)):
    nodes = [helper.make_node("Identity", ["x"], [name]) for name in outputs]
    onnx.save(model_of(nodes, {"x": array}, outputs), "same.onnx")


def test_prints_the_top_classes(command):
    lines = command("run colours.onnx green.png --labels labels.txt --top 2").splitlines()
    assert lines == [" 66.5%  green, pale", " 24.5%  blue's"]


def test_reports_a_bad_file_and_goes_on(command):
    Path("photos").mkdir()
    Path("photos/a.JPG").write_text("no image")
    Path("photos/notes.txt").touch()
    Path("green.png").rename("photos/b.png")
    errors = command("run colours.onnx photos --std 1 --output-dir out", status=1)
    assert errors == "foveal: photos/a.JPG: not a JPEG, PNG or WebP image\n"
    assert_same(np.load("out/photos%2Fb.png/y.npy"), f32([100, 102, 101]))


@pytest.mark.parametrize(
    ("shape", "dtype", "flags", "options"),
    [
        ((1, 3, 4, 6), "f4", "--mean 1,2,3 --std 4", {"mean": (1, 2, 3), "std": 4}),
        ((1, 4, 6, 3), "f4", "--bgr --mean=-1", {"to": "bgr", "layout": "nhwc", "mean": -1}),
        ((1, 1, 4, 6), "f2", "--fit stretch", {"to": "grey", "fit": "stretch"}),
        ((4, 6, 3), "u1", "--size 4x6", {"layout": "nhwc"}),
        (
            (1, 3, 4, 6),
            "f4",
            "--fit letterbox --fill 9 --crop 1,2,9,17 --rotate 90 --flip --interpolation area",
            {"fit": "letterbox", "fill": 9, "crop": (1, 2, 9, 17), "rotate": 90, "flip": True}
            | {"interpolation": "area"},
        ),
    ],
)
def test_fits_an_image_to_the_model(command, shape, dtype, flags, options):
    image = np.random.default_rng(0).integers(0, 256, (17, 13, 3), np.uint8)
    Image.fromarray(image).save("a=b.png")
    save_identity(np.zeros(shape, dtype))
    command(f"run same.onnx {flags} a=b.png --output-dir out")
    expected = foveal.Preprocess(**{"size": (4, 6), "fit": "crop"} | options)(image).reshape(shape)
    np.testing.assert_allclose(
        np.load("out/y.npy"), expected, rtol=1e-3, atol=0.5 * (dtype == "u1")
    )


def test_uses_the_settings_that_it_saved(command):
    command("preprocess colours.onnx --format nv12 --mean 100 -o camera.onnx")
    Path("frame.yuv").write_bytes(bytes([235] * 9 + [128] * 8))
    np.save("frame.npy", np.uint8([[16, 16], [16, 16], [128, 128]]))
    for arguments, expected in [
        ("green.png", [0, 2, 1]),
        ("green.png --std 2", [0, 1, 0.5]),
        ("frame.yuv --frame-size 3x3", [155] * 3),
        ("frame.npy --format nv21", [-100] * 3),
    ]:
        (output,) = json.loads(command(f"run camera.onnx {arguments} --json"))["outputs"]
        assert output["values"] == pytest.approx(expected, abs=1e-3)


def test_runs_a_tree_of_files_in_order_with_a_bar_on_a_terminal(command, build_folder):
    paths = [Path(f"photos/{i // 10}/{i:02}.{('png', 'webp', 'jpg')[i % 3]}") for i in range(30)]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (40 + index, 40), 8 * index).save(path)
    line = "run colours.onnx photos --json --std 8 --size 4 --reduce-jpeg"
    lines = [json.loads(text) for text in command(line).splitlines()]
    assert [entry["input"] for entry in lines] == list(map(str, paths))
    assert [round(entry["outputs"][0]["values"][0]) for entry in lines] == list(range(30))

    screen, terminal = os.openpty()
    subprocess.check_output([build_folder / "foveal", *line.split()], stderr=terminal)
    shown = os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert b"] 1/30" in shown
    assert shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffred\r\ngreen, pale\r\nblue's\r\n",
        "\nred \r\r\tgreen, pale\rblue's\n\n",
        'Colours\n\nid,name\n0,red\n1,"green, pale"\n2,blue\'s\n',
        "3. blue's\n1. red\n2. green, pale",
        "{0: 'red',\n 1: 'green, pale',\n 2: \"blue's\"}",
        "name;id\nblue's;2\nred;0\ngreen, pale;1",
        f"```json\n{json.dumps(NAMES)}\n```",
        json.dumps({name: index for index, name in enumerate(NAMES)}),
        json.dumps({"id2label": dict(enumerate(NAMES))}),
    ],
)
def test_reads_labels_as_people_save_them(command, text):
    Path("labels.txt").write_bytes(text.encode())
    top = json.loads(command("run colours.onnx green.png --labels labels.txt --json"))["top"]
    assert {entry["index"]: entry["label"] for entry in top} == dict(enumerate(NAMES))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"title\nred\ngreen\nblue", "it has 4 names, but the model has 3 classes"),
        ("red\ngreen\nblue".encode("utf-16"), "it is not UTF-8"),
        (b'["red", "green", "blue",]', "it is not valid JSON"),
        (b'{"0": "red", "2": "blue"}', "its classes are not numbered"),
    ],
)
def test_refuses_labels_that_could_be_misread(command, content, words):
    Path("labels.txt").write_bytes(content)
    assert f"labels.txt: {words}" in command("run colours.onnx green.png --labels labels.txt", 1)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(normal(2, 3, 4)).astype(">f8"),
        np.array(2**64 - 1, np.uint64),
        np.zeros((0, 3), np.float16),
        np.array([True, False]),
        np.array([1 + 2j], ">c8"),
        np.array([["größe", ""], ["\U0001f408", "a"]], ">U5").T,
    ],
    ids=lambda array: array.dtype.str,
)
def test_npy_files_go_in_and_out(command, array):
    expected = array.astype(object if array.dtype.kind == "U" else array.dtype.name)
    save_identity(expected)
    np.save("x.npy", array)
    command("run same.onnx x.npy --output-dir out")
    assert_same(np.load("out/y.npy"), expected, rtol=0, atol=0)
    values = json.loads(command("run same.onnx x=x.npy --json"))["outputs"][0]["values"]
    assert values == ([1, 2] if array.dtype.kind == "c" else expected.ravel().tolist())


def test_any_name_gets_its_own_file_inside_the_folder(command):
    names = ["../up", "/a/b", "%2Fa%2Fb", "..", "n" * 300, "n" * 301, "line\nbreak", 'input.1:"0"']
    save_identity(np.load("x.npy"), names)
    outputs = json.loads(command("run same.onnx x.npy --output-dir out --json"))["outputs"]
    assert [output["name"] for output in outputs] == names
    assert sorted(Path(output["file"]) for output in outputs) == sorted(Path("out").iterdir())


def test_shows_or_dumps_any_tensor(command):
    shown = command("run scale.onnx x.npy k=2 --output a")
    assert shown == "a  float32[2, 2]  0 0.693147 -inf 1.38629\n"
    command("run scale.onnx x.npy k=2 --all-tensors --output-dir out")
    assert_same(np.load("out/y.npy"), 2 * np.load("out/a.npy"))


def test_inspect_prints_what_python_gives(command):
    report = json.loads(command("inspect colours.onnx --shape x=1x3x5x7 --json"))
    assert report == foveal.load("colours.onnx").inspect({"x": (1, 3, 5, 7)})
    rows = [line.split(None, 2) for line in command("inspect scale.onnx x=x.npy").splitlines()]
    assert ["y", "Mul", "float32[2, 2]"] in rows


def test_bench_reports_percentiles(command):
    report = json.loads(command("bench scale.onnx --shape x=9x2 --runs 7 --threads 1 --json"))
    assert report["inputs"] == {"x": "float32[9, 2]", "k": "float32[]"}
    assert (report["runs"], report["threads"]) == (7, 1)
    times = report["milliseconds"]
    assert 0 < times["min"] <= times["p50"] <= times["p90"] <= times["p99"]


def test_bench_profiles_each_step(command):
    table = command("bench colours.onnx green.png --runs 2 --profile --trace trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    rows = table.splitlines()[1 : len(events) + 1]
    assert [row.split("  ")[0] for row in rows] == [event["name"] for event in events]
    assert "(GlobalAveragePool)" in table


def test_lists_devices(command):
    assert [device["name"] for device in json.loads(command("devices --json"))] == [
        device.name for device in foveal.devices()
    ]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("", 2, "Usage"),
        ("fly", 2, "fly"),
        ("run", 2, "MODEL"),
        ("run colours.onnx green.png --threads 0", 2, "--threads"),
        ("run colours.onnx green.png --size big", 2, "got 'big'"),
        ("run scale.onnx x.npy", 2, "NAME is one of 'x', 'k'"),
        ("run scale.onnx k=1 k=2", 2, "input 'k' is given twice"),
        ("bench scale.onnx --shape x=1x", 2, "got '1x'"),
        ("run absent.onnx", 1, "absent.onnx"),
        ("run labels.txt", 1, "labels.txt"),
        ("run scale.onnx x=x.npy", 1, "input 'k' is missing"),
        ("run scale.onnx z=x.npy", 1, "no input named 'z'"),
        ("run colours.onnx x.npy", 1, "input 'x': expected float32[1, 3, h, w], got float32[2, 2]"),
        ("run colours.onnx absent.png", 1, "absent.png"),
        ("run scale.onnx green.png k=1", 1, "not an image"),
        ("run colours.onnx green.png --precision f8", 1, "not supported"),
        ("run colours.onnx green.png --output-dir x.npy", 1, "x.npy"),
        ("run scale.onnx x.npy k=1 --check-finite", 1, "(Log) produced infinity at [1, 0]"),
    ],
)
def test_exit_status_and_message(command, line, status, words):
    assert words in command(line, status)


@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("example", ["classify_c", "classify_cpp", "classify.py"])
def test_examples(build_folder, example):
    program = [build_folder / "examples" / example]
    if example.endswith(".py"):
        program = [sys.executable, Path(__file__).parents[2] / "examples" / example]
    environment = {"PYTHONPATH": build_folder / "python"}
    for index, colour in enumerate(["red", "lime", "blue"]):
        Image.new("RGB", (40, 30), colour).save("photo.jpg")
        output = subprocess.check_output([*program, "colours.onnx", "photo.jpg"], env=environment)
        assert output.decode() == f"class {index}\n"


def run_example(build_folder, name, *arguments):
    program = [sys.executable, Path(__file__).parents[2] / "examples" / name, *arguments]
    return subprocess.check_output(program, env={"PYTHONPATH": build_folder / "python"}, text=True)


def test_the_detection_example_finds_a_cat(build_folder, test_data, tmp_path):
    model, names = (test_data / "models" / f"fastestdet_coco{s}" for s in (".onnx", "_names.txt"))
    photo, picture = photos.photo_path(photos.CAT), tmp_path / "boxes.png"
    found = run_example(build_folder, "detect.py", model, names, photo, picture)
    _, name, box = found.splitlines()[0].split("  ")
    left, top, right, bottom = json.loads(box)
    rows, columns, _ = np.nonzero(foveal.read_image(picture) != foveal.read_image(photo))
    assert name == "cat"
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (
        left,
        top,
        right - 1,
        bottom - 1,
    )


@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("flags", [[], ["--model", "red.onnx"]])
def test_the_background_example_keeps_the_subject(build_folder, flags):
    text = "g(float[1, 3, 20, 20] x) => (y) { y = Gather<axis = 1>(x, first) }"
    onnx.save(parse(text, first=np.array([0])), "red.onnx")
    photo = Image.new("RGB", (60, 40), "lime")
    photo.paste("red", (0, 0, 30, 40))
    photo.save("photo.png")
    run_example(build_folder, "replace_background.py", "photo.png", "green.png", "new.png", *flags)
    assert foveal.read_image("new.png")[20, [5, 55]].tolist() == [[255, 0, 0], [100, 102, 101]]
