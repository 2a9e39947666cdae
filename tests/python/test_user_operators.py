"""Operators that users register, or load from a plug-in."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_cases import DEVICES, f32, load, normal, parse, run

import foveal


def with_domain(text, domain="mine", **constants):
    model = parse(text, **constants)
    model.opset_import.append(onnx.helper.make_opsetid(domain, 3))
    return model


def register(name, kernel, **options):
    return foveal.register_operator(f"mine.{name}", kernel, **{"shape": lambda x, **_: x} | options)


@pytest.fixture
def faulty(build_folder):
    return build_folder / "tests/cpp/libfaulty_plugin.so"


@pytest.mark.parametrize("device", DEVICES)
def test_a_file_uses_a_python_operator_at_any_shape(device):
    register(
        "Moments",
        lambda x, bias, axis: (x.mean(axis) + (0 if bias is None else bias), x.argmax(axis)),
        shape=lambda x, bias, axis: [(t, np.delete(x.shape, axis)) for t in (x.dtype, np.int64)],
        inputs=2,
        optional_inputs=1,
        outputs=2,
        attributes={"axis": int},
    )
    text = """g (float[m, n] x) => (mean, best, biased) {
        t = Transpose(x)
        mean, best = mine.Moments<axis = 0>(t)
        biased = mine.Moments<axis = 1>(x, one)
    }"""
    model = load(with_domain(text, one=f32(1)), device)
    for x in (normal(3, 5), normal(7, 2)):
        mean, best, biased = model.run({"x": x}).values()
        np.testing.assert_allclose([mean, biased - 1], [x.mean(1)] * 2, atol=1e-6)
        assert best.tolist() == x.argmax(1).tolist()


def test_attributes_of_every_kind_come_with_their_defaults():
    seen = []
    defaults = {"count": 2, "scale": 0.5, "mode": "plain", "axes": (0, 1), "weights": (1.5,)}
    probe = register("Probe", lambda x, **given: seen.append(given) or x, attributes=defaults)
    probe(f32(1))
    probe(f32(1), scale=3, mode="any text", weights=[1, 2])
    assert seen == [defaults, defaults | {"scale": 3.0, "mode": "any text", "weights": (1.0, 2.0)}]
    with pytest.raises(foveal.InvalidArgumentError, match="'count': expected an integer"):
        probe(f32(1), count=0.5)
    with pytest.raises(foveal.UnsupportedError, match="attribute 'other' of"):
        load(with_domain("g (float[1] x) => (y) { y = mine.Probe<other = 1>(x) }"))


def test_loops_that_differ_only_in_an_attribute_stay_apart():
    register("Scale", lambda x, by: x * by, attributes={"by": float})
    loop = """{0} = Loop(trips, , x) <body = b (int64 i, bool go, float[1] a) => (on, c) {{
        on = Identity(go) c = mine.Scale<by = {1}>(a)
    }}>"""
    text = f"g (float[1] x) => (y, z) {{ {loop.format('y', 2.0)} {loop.format('z', -1.0)} }}"
    assert run(with_domain(text, trips=np.array(21)), {"x": f32(1)}) == [2**21, -1]


def test_a_new_registration_leaves_loaded_models_alone():
    file = with_domain("g (float[1] x) => (y) { y = mine.Step(x) }")
    register("Step", lambda x: x + 1)
    earlier = load(file)
    register("Step", lambda x: x + 2)
    assert [model.run({"x": f32(0)})["y"] for model in (earlier, load(file))] == [1, 2]


def test_it_fuses_with_other_operators_and_may_call_them():
    twice = register("Twice", lambda x: foveal.ops.add(x, x))
    assert foveal.fuse(lambda x: twice(x + 1) * 3)(f32(1, 2)).tolist() == [12, 18]


@pytest.mark.parametrize(
    ("kernel", "shape", "words"),
    [
        (lambda x: 1 / 0, lambda x: x, "ZeroDivisionError"),
        (lambda x: x[:1], lambda x: x, r"expected a result of shape \(2,\), got \(1,\)"),
        (lambda x: x, lambda x: (np.int8, x.shape), "Cannot cast"),
        (lambda x: x, lambda x: x.missing, "AttributeError"),
        (lambda x: x, lambda x: (x.dtype, [-1]), "output 0: .*negative"),
        (lambda x: x, lambda x: (x.dtype, [1] * 13), "rank 13"),
        (lambda x: x, lambda x: (x.dtype, [0.5]), "shape of integers"),
    ],
)
def test_a_failure_names_the_node(kernel, shape, words):
    register("Bad", kernel, shape=shape)
    with pytest.raises(foveal.InvalidArgumentError, match=f"(?s)Bad.*{words}"):
        run(with_domain("g (float[2] x) => (y) { y = mine.Bad(x) }"), {"x": f32(1, 2)})


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("Plain", {}, "domain"),
        ("foveal.mine", {}, "reserved"),
        ("com.microsoft.Gelu", {}, "Foveal's own"),
        ("mine.Odd(x)", {}, "name"),
        ("mine.Mute", {"outputs": 0}, "outputs"),
        ("mine.Lax", {"optional_inputs": 2}, "inputs"),
        ("mine.Vague", {"attributes": {"a": None}}, "attribute 'a'"),
    ],
)
def test_a_bad_definition_is_refused(name, options, words):
    with pytest.raises(foveal.InvalidArgumentError, match=words):
        foveal.register_operator(name, abs, shape=abs, **options)


def test_a_plugins_faults_concern_one_operator_alone(faulty, tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    for path, name, words in [
        (tmp_path / "absent.so", "Zeros", "No such file"),
        (tmp_path / "text.so", "Zeros", "text.so"),
        (faulty, "Absent", "no symbol 'foveal_plugin_Absent'"),
        (faulty, "Newer", "ABI 2"),
    ]:
        with pytest.raises(foveal.UnsupportedError, match=f"'{name}' .* not supported: .*{words}"):
            foveal.load_operator(path, name)
    with pytest.raises(foveal.InvalidArgumentError, match="shape function's output 0"):
        foveal.load_operator(faulty, "Shapeless")(f32(1))
    foveal.load_operator(faulty, "Zeros")
    text = "g (float[1] x) => (y) {{ y = faulty.{}(x) }}"
    assert run(with_domain(text.format("Zeros"), "faulty"), {"x": f32(1)}) == [0]
    with pytest.raises(foveal.UnsupportedError, match=r"not supported: operator \S*Newer$"):
        load(with_domain(text.format("Newer"), "faulty"))


def test_the_example_saves_a_file_that_needs_the_plugin_but_does_not_name_it(
    build_folder, tmp_path
):
    example = Path(__file__).parents[2] / "examples/use_plugin.py"
    plugin, saved = build_folder / "examples/libshrink_plugin.so", tmp_path / "model.onnx"
    printed = subprocess.check_output([sys.executable, example, plugin, saved], text=True)
    assert printed == "[-3.0, 0.0, 5.0]\n"
    onnx.checker.check_model(saved)
    assert b"shrink_plugin" not in saved.read_bytes()
    with pytest.raises(foveal.UnsupportedError, match="Shrink"):
        foveal.load(saved)
