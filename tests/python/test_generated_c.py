"""`emit_c`: its files and options, control flow, front and back ends of models, and refusals."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_cases import assert_same, f32, i64, integers, load, model_of, normal, parse

import foveal
from foveal import ops
from tools.generated_c import STRICT, Batch

CONVOLUTIONS = """g (float[n,3,40,40] x) => (y) {
    a = Conv<pads = [1,1,1,1]>(x, w1)
    b = Relu(a)
    c = Conv<pads = [1,1,1,1], strides = [2,2]>(b, w2)
    y = Softmax<axis = 1>(c)
}"""
BRANCH = """g (bool c, float[4] x, int64[2] i) => (y, z) {
    y, z = If(c) <then_branch = a () => (p, q) { p = Gather(x, i)  q = Identity(x) },
                  else_branch = b () => (r, s) { r = Identity(pair)  s = Neg(x) }>
}"""
SWAPPING_LOOP = """g (int64 trips, float[2] u, float[2] v) => (a, b) {
    a, b = Loop(trips, yes, u, v) <body = b (int64 i, bool c, float[2] p, float[2] q)
            => (bool goes_on, float[2] first, float[2] second) {
        first = Add(q, u)
        second = Identity(p)
        total = ReduceSum<keepdims = 0>(first)
        goes_on = Less(total, limit)
    }>
}"""


def convolutions():
    return parse(CONVOLUTIONS, w1=normal(16, 3, 3, 3), w2=normal(5, 16, 3, 3) / 9)


def check_against_foveal(folder, *cases):
    batch = Batch(folder)
    for model, feed in cases:
        batch.add(model, feed)
    outcomes = batch.run()
    for (model, feed), outcome in zip(cases, outcomes, strict=True):
        assert outcome.status == 0
        assert_same(outcome.outputs, list(model.run(feed).values()), rtol=1e-4, atol=1e-4)
    return outcomes


def built(function, **feed):
    builder = foveal.Builder()
    results = function(*(builder.input(name, x.dtype, x.shape) for name, x in feed.items()))
    for index, result in enumerate(results):
        builder.output(f"y{index}", result)
    builder.finish()
    return builder.compile(), feed


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("option", ["--json", "--external-weights", "--openmp"])
def test_the_example_tests_itself_and_runs_on_files(option, build_folder, tmp_path):
    onnx.save(convolutions(), tmp_path / "m.onnx")
    command = [build_folder / "foveal", "emit-c", "m.onnx", "-o", "out", "--name", "eye", option]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    if option == "--json":
        assert json.loads(printed)["inputs"][0]["shape"] == [1, 3, 40, 40]
    example = tmp_path / "out" / "example"
    make = ["make", "test", f"CFLAGS=-O1 {' '.join(STRICT)}"]
    assert "self-test: 0 wrong" in subprocess.check_output(make, cwd=example, text=True)

    x = normal(1, 3, 40, 40)
    x.tofile(example / "x")
    subprocess.run(["./eye_example", "x", "y"], cwd=example, check=True)
    expected = load(convolutions()).run({"x": x})["y"]
    assert_same(np.fromfile(example / "y", np.float32).reshape(expected.shape), expected)
    assert subprocess.run(["./eye_example", "y", "z"], cwd=example, check=False).returncode == 1


def test_the_self_test_finds_wrong_weights(tmp_path):
    report = foveal.emit_c(load(convolutions()), tmp_path, external_weights=True)
    (tmp_path / "net_weights.bin").write_bytes(bytes(report["weight_bytes"]))
    done = subprocess.run(
        ["make", "test", "CFLAGS="],
        cwd=tmp_path / "example",
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode != 0
    assert "self-test:" in done.stdout


def test_the_files_are_the_same_every_time_and_hold_only_what_is_used(tmp_path):
    reports = [foveal.emit_c(convolutions().SerializeToString(), tmp_path / name) for name in "ab"]
    files = contents(tmp_path / "a")
    assert files == contents(tmp_path / "b")
    assert sorted(files) == [
        "example/Makefile",
        "example/main.c",
        "net.c",
        "net.h",
        "net_report.txt",
        "net_weights.c",
    ]
    assert f"#define NET_ARENA_BYTES {reports[0]['arena_bytes']}\n".encode() in files["net.h"]
    assert reports[0]["multiply_adds"] == 40 * 40 * 16 * 27 + 20 * 20 * 5 * 144
    assert reports[0]["arena_bytes"] < 40 * 40 * 16 * 4 / 4
    assert b"HAS_DSP" not in files["net.c"]


def test_names_stay_within_identifiers_and_comments(tmp_path):
    names = ["*/ #error /*", "a\n#error\\", "??/", "int", "ünï", "a.b", "a_b", "A_B", "x" * 5000]
    feed = {name: f32(index) for index, name in enumerate(names)}
    node = helper.make_node("Sum", names, ["arena*/"], name="*/ @0 $NAME \\\n{}")
    check_against_foveal(tmp_path, (load(model_of([node], feed, ["arena*/"])), feed))


@pytest.mark.parametrize("name", ["", "9lives", "a-b", "../up", "math", "a" * 99])
def test_a_name_must_suit_c(name, tmp_path):
    with pytest.raises(foveal.InvalidArgumentError, match="the name"):
        foveal.emit_c(load(convolutions()), tmp_path, name=name)


def test_branches_and_loops_are_decided_in_the_run(tmp_path):
    branch = load(parse(BRANCH, pair=f32(8, 9)))
    loop = load(parse(SWAPPING_LOOP, yes=np.array(True), limit=np.float32(40)))
    x = f32(1, 2, 3, 4)
    check_against_foveal(
        tmp_path,
        (branch, {"c": np.array(True), "x": x, "i": i64(-1, 1)}),
        (branch, {"c": np.array(False), "x": x, "i": i64(99, 1)}),
        *((loop, {"trips": np.array(n), "u": f32(1, 2), "v": f32(3, 4)}) for n in (0, 3, 999)),
    )


def test_an_index_out_of_range_fails_the_run(tmp_path):
    batch = Batch(tmp_path)
    feed = {"c": np.array(True), "x": f32(1, 2, 3, 4), "i": i64(0, 2**32)}
    batch.add(load(parse(BRANCH, pair=f32(8, 9))), feed)
    assert batch.run()[0].status == 1


def test_attached_preprocessing_stores_no_picture(tmp_path):
    cases = []
    for shape, settings in (
        ((50, 70, 3), {"fit": "letterbox", "fill": 114}),
        ((90, 100), {"format": "nv12", "interpolation": "area", "rotate": 90}),
        ((48, 64, 2), {"format": "yuyv", "fit": "crop"}),
    ):
        preprocess = foveal.Preprocess(size=(40, 40), mean=128, std=64, **settings)
        model = load(convolutions(), preprocess=preprocess)
        cases.append((model, {"x": integers(np.uint8, *shape)}))
    for outcome in check_against_foveal(tmp_path, *cases):
        assert outcome.report["arena_bytes"] < 40 * 40 * 3 * 4 + 20 * 20 * 5 * 4


def test_the_audio_front_end(tmp_path):
    def features(samples):
        power = ops.audio_spectrogram(samples, window_size=120, stride=80, squared=True)
        return [ops.mfcc(power, sample_rate=16000, filters=12, coefficients=8)]

    def transforms(x):
        return [ops.rfft(x, fft_length=length) for length in (1, 7, 60, 64)]

    check_against_foveal(
        tmp_path, built(features, samples=normal(800, 1)), built(transforms, x=normal(2, 60))
    )


def test_detection_post_processing(tmp_path):
    anchors = np.abs(normal(60, 4)) / 4 + 0.2

    def detect(offsets, scores):
        settings = [
            {"max_detections": 7},
            {"max_detections": 70, "max_classes_per_detection": 2, "score_threshold": 1},
            {"max_detections": 9, "mode": "regular", "detections_per_class": 4},
        ]
        return [
            y for s in settings for y in ops.detection_post_process(offsets, scores, anchors, **s)
        ]

    check_against_foveal(
        tmp_path, built(detect, offsets=normal(60, 4), scores=normal(60, 5).round(1))
    )


def test_every_node_that_cannot_be_emitted_is_listed(tmp_path):
    text = """g (float[4] x, int64[2] shape, float16[2] h) => (a, b, c, d) {
        [lucky] noise = RandomUniformLike(x)
        [bent] a = Reshape(noise, shape)
        [sparse] b = NonZero(x)
        [fine] c = Relu(x)
        [narrow] d = Cast<to = 1>(h)
    }"""
    with pytest.raises(foveal.UnsupportedError) as error:
        foveal.emit_c(load(parse(text)), tmp_path / "out")
    for name in ("'lucky'", "'bent'", "'sparse'", "'narrow'", "input 'h'"):
        assert name in str(error.value)
    assert "'fine'" not in str(error.value)
    assert not (tmp_path / "out").exists()


def test_the_rows_that_fill_up_a_suppression_may_not_be_mixed_in(tmp_path):
    text = """g (float[1,6,4] boxes, float[1,1,6] scores) => (y) {
        rows = NonMaxSuppression(boxes, scores, most)
        [least] y = ReduceMin(rows)
    }"""
    with pytest.raises(foveal.UnsupportedError, match="'least'"):
        foveal.emit_c(load(parse(text, most=i64(3))), tmp_path)


def test_open_extents_need_a_shape(tmp_path):
    model = load(parse("g (float[n,w] x) => (y) { y = Relu(x) }"))
    with pytest.raises(foveal.InvalidArgumentError, match=r"input 'x' is float32\[n, w\]"):
        foveal.emit_c(model, tmp_path)
    assert foveal.emit_c(model, tmp_path, shapes={"x": (2, 5)})["outputs"][0]["shape"] == [2, 5]


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(foveal.FileError, match="file"):
        foveal.emit_c(load(convolutions()), tmp_path / "file" / "out")
