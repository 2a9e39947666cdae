"""Every way in which ONNX stores a model is read, and a bad file gets an error that says why."""

import contextlib
import random

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_cases import assert_same, f32, i64, load, model_of, normal, parse, run, run_onnx_runtime

import foveal

X = {"x": f32(1, -2)}
NUMERIC_TYPES = [name for name, _ in TensorProto.DataType.items()[1:] if name != "STRING"]


def stored(tensor):
    return run(model_of([], {}, [tensor.name], initializers=[tensor]), {})[0]


@pytest.mark.parametrize("count", [0, 1, 7])
@pytest.mark.parametrize("type_name", NUMERIC_TYPES)
def test_every_element_type_in_both_storage_forms(type_name, count):
    number = TensorProto.DataType.Value(type_name)
    values = np.array([1, -2, 0.5, -1, 1.5, -2, 1][:count])
    if type_name.startswith("UINT") or type_name == "FLOAT8E8M0":
        values = np.abs(values)
    values = values.astype(helper.tensor_dtype_to_np_dtype(number))
    typed = helper.make_tensor("w", number, [count], values)
    assert not typed.raw_data
    for tensor in (typed, numpy_helper.from_array(values, "w")):
        assert_same(stored(tensor), values, rtol=0, atol=0)


def test_strings_keep_every_character():
    strings = np.array([["", "naïve"], ["a\0b", "日本"]], object)
    tensor = TensorProto(name="w", data_type=TensorProto.STRING, dims=[2, 2])
    tensor.string_data.extend(text.encode() for text in strings.flat)
    assert_same(stored(tensor), strings)


def test_repeated_fields_that_are_not_packed():
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT).SerializeToString()
    tensor += field(1, b"\3") + b"\x25" + f32(1).tobytes() + field(4, f32(2, 3).tobytes())
    model = model_of([], {}, ["w"])
    graph = model.graph.SerializeToString() + field(5, tensor)
    model.ClearField("graph")
    assert_same(foveal.load(model.SerializeToString() + field(7, graph)).run({})["w"], f32(1, 2, 3))


def sparse_model(indices, dims=(2, 3)):
    values = numpy_helper.from_array(f32(5, 6), "w")
    model = model_of([], {}, ["w"])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), dims)
    model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("indices", [i64(1, 5), i64([0, 1], [1, 2])])
def test_sparse_initializers(indices):
    assert_same(run(sparse_model(indices), {}), [f32([0, 5, 0], [0, 0, 6])])


@pytest.mark.parametrize(
    ("attribute", "value", "expected"),
    [
        ("value_int", 3, np.int64(3)),
        ("value_ints", [3, 4], i64(3, 4)),
        ("value_float", 0.1, np.float32(0.1)),
        ("value_floats", [0.1, 2.0], f32(0.1, 2)),
        ("value_string", "a", np.array("a", object)),
        ("value_strings", ["a", "b"], np.array(["a", "b"], object)),
        ("sparse_value", sparse_model(i64(0, 2), [3]).graph.sparse_initializer[0], f32(5, 0, 6)),
    ],
)
def test_constant_nodes(attribute, value, expected):
    node = helper.make_node("Constant", [], ["y"], **{attribute: value})
    assert_same(run(model_of([node], {}, ["y"]), {}), [expected])


def test_an_initializer_that_is_also_an_input_is_a_constant():
    model = load(parse("g (float[2] x, float[2] w) => (y) { y = Add(x, w) }", w=f32(10, 20)))
    assert [port.name for port in model.inputs] == ["x"]
    assert_same(model.run(X)["y"], f32(11, 18))


def test_a_file_from_before_opsets_and_attribute_types():
    model = parse("g (float[2] x) => (y) { y = LeakyRelu<alpha = 0.5, consumed_inputs = [0]>(x) }")
    model.ir_version = 1
    del model.opset_import[:]
    for attribute in model.graph.node[0].attribute:
        attribute.ClearField("type")
    assert_same(run(model, X), [f32(1, -1)])


def test_nodes_in_any_order():
    model = parse("""g (float[2] x, bool c) => (y) {
        a = Neg(x)
        b = Exp(a)
        t = If(c) <then_branch = p () => (r) { r = Add(s, b)  s = Abs(a) },
                   else_branch = q () => (x) {}>
        y = Mul(t, a)
    }""")
    nodes = list(model.graph.node)
    for seed in range(8):
        random.Random(seed).shuffle(nodes)
        model.graph.ClearField("node")
        model.graph.node.extend(nodes)
        x = X["x"]
        assert_same(run(model, X | {"c": np.array(True)}), [(abs(x) + np.exp(-x)) * -x])
        assert_same(run(model, X | {"c": np.array(False)}), [x * -x])


def test_a_long_chain_in_reverse_order():
    count = 20_001
    nodes = [helper.make_node("Identity", [f"v{i}"], [f"v{i + 1}"]) for i in reversed(range(count))]
    feed = {"v0": X["x"]}
    assert_same(run(model_of(nodes, feed, [f"v{count}"]), feed), [X["x"]])


FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]>'


def test_functions_with_references_defaults_and_missing_inputs():
    model = parse(
        f"""g (float[2] x) => (float[2] a, float[2] b, float[2] c) {{
        a = local.outer<slope = 0.5>(x)
        b = local.outer(x)
        c = local.bounded(x, , a0)
    }}
    {FUNCTION} outer <slope> (x) => (y) {{ t = local.inner<alpha: float = @slope>(x)  y = Neg(t) }}
    {FUNCTION} inner <alpha: float = 0.25> (x) => (y) {{ y = LeakyRelu<alpha: float = @alpha>(x) }}
    {FUNCTION} bounded (x, low, high) => (y) {{ y = Clip(x, low, high) }}
    """,
        a0=np.float32(0),
    )
    assert_same(run(model, X), [f32(-1, 1), f32(-1, 0.5), f32(0, -2)])


def test_overloads_and_a_functions_own_opset():
    model = parse("""g (float[1,2,2] x) => (a, b) {
        a = local.f:old(x)
        b = local.f:new(x)
    }
    <domain: "local", overload: "old", opset_import: ["": 11]> f (x) => (y) { y = Softmax(x) }
    <domain: "local", overload: "new", opset_import: ["": 13]> f (x) => (y) { y = Softmax(x) }
    """)
    x = np.zeros((1, 2, 2), np.float32)
    assert_same(run(model, {"x": x}), [x + 0.25, x + 0.5])


def test_a_subgraph_within_a_function_reads_its_inputs_and_attributes():
    model = parse(f"""g (float[2] x, bool c) => (float[2] y) {{ y = local.f<slope = 0.5>(c, x) }}
    {FUNCTION} f <slope> (flag, v) => (out) {{
        out = If(flag) <then_branch = p () => (r) {{ r = LeakyRelu<alpha: float = @slope>(v) }},
                        else_branch = q () => (s) {{ s = Neg(v) }}>
    }}""")
    for flag in (True, False):
        feed = X | {"c": np.array(flag)}
        assert_same(run(model, feed), run_onnx_runtime(model, feed))


def test_a_graph_passed_to_a_function_reads_the_callers_names():
    model = parse(f"""g (float[2] x, bool c) => (y) {{
        v = Neg(x)
        y = local.f<choice = p () => (r) {{ r = Abs(v) }}>(c)
    }}
    {FUNCTION} f <choice> (v) => (out) {{
        out = If<then_branch: graph = @choice, else_branch: graph = @choice>(v)
    }}""")
    assert_same(run(model, X | {"c": np.array(True)}), [f32(1, 2)])


def test_everything_unsupported_is_listed_at_once():
    text = """g (float[2] x, bool c) => (y) {
        a = Frobnicate(x)
        b = acme.Widget(a)
        d = Relu<slope = 1>(b)
        y = If(c) <then_branch = p () => (r) { r = Hidden(d) }, else_branch = q () => (d) {}>
    }"""
    with pytest.raises(foveal.UnsupportedError) as error:
        load(parse(text, 99))
    for part in ("Frobnicate", "acme.Widget", "Hidden", "attribute 'slope' of Relu", "opset 99"):
        assert part in str(error.value)


def doubling_functions(depth):
    calls = "".join(
        f"{FUNCTION} f{i} (x) => (y) {{ t = local.f{i + 1}(x)  y = local.f{i + 1}(t) }}"
        for i in range(depth)
    )
    last = f"{FUNCTION} f{depth} (x) => (y) {{ y = Neg(x) }}"
    return parse("g (float[2] x) => (y) { y = local.f0(x) }" + calls + last)


def with_initializer(**fields):
    return model_of([], {}, ["w"], initializers=[TensorProto(name="w", **fields)])


BAD_MODELS = {
    "cycle: node 'a' .Neg. needs node 'b' .Abs. needs node 'a'": parse(
        "g (float[2] x) => (b) { a = Neg(b)  b = Abs(a) }"
    ),
    "cycle: node 'y' .If.": parse(
        """g (bool c) => (y) {
            y = If(c) <then_branch = p () => (y) {}, else_branch = q () => (c) {}>
        }"""
    ),
    "node 'y' .Neg.*'ghost' is not": parse("g (float[2] x) => (y) { y = Neg(ghost) }"),
    "'lost' is not": parse("g (float[2] x) => (lost) { y = Neg(x) }"),
    "'y' is defined twice": parse("g (float[2] x) => (y) { y = Neg(x)  y = Abs(x) }"),
    "nest deeper than the limit": parse(f"""g (bool c) => (y) {{ y = local.f(c) }}
    {FUNCTION} f (c) => (y) {{
        y = If(c) <then_branch = p () => (r) {{ r = local.f(c) }}, else_branch = q () => (c) {{}}>
    }}"""),
    "function 'f' is recursive": parse(
        f"g (float[2] x) => (y) {{ y = local.f(x) }} {FUNCTION} f (x) => (y) {{ y = local.f(x) }}"
    ),
    "limit of 1048576 nodes": doubling_functions(40),
    r"'w': expected 12 bytes for float32\[3\], got 8": with_initializer(
        data_type=TensorProto.FLOAT, dims=[3], raw_data=bytes(8)
    ),
    r"'w': expected 3 values for int64\[3\], got 4": with_initializer(
        data_type=TensorProto.INT64, dims=[3], int64_data=range(4)
    ),
    "'w': expected 2 strings": with_initializer(data_type=TensorProto.STRING, dims=[2]),
    "'w'.*negative extent": with_initializer(data_type=TensorProto.FLOAT, dims=[-1]),
    "'w'.*past the limit": with_initializer(data_type=TensorProto.FLOAT, dims=[2**40, 2**40]),
    "'w'.*unknown element type 99": with_initializer(data_type=99),
    "index 6 is out of range": sparse_model(i64(1, 6)),
    "sparse tensors expand past the limit": sparse_model(i64(1, 6), [2**32]),
}


@pytest.mark.parametrize("message", BAD_MODELS)
def test_bad_models(message, tmp_path):
    path = tmp_path / "bad.onnx"
    path.write_bytes(BAD_MODELS[message].SerializeToString())
    with pytest.raises(foveal.Error, match=rf"bad\.onnx.*{message}"):
        foveal.load(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(64), "not an ONNX model"),
        (b"PK\x03\x04" + bytes(64), "not an ONNX model"),
        (b"<!DOCTYPE html><title>404</title>", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_foreign_files(content, message, tmp_path):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(foveal.InvalidModelError, match=rf"net\.onnx.*{message}"):
        foveal.load(tmp_path / "net.onnx")


def small_network():
    text = """g (float[1,2,4,4] x) => (y) {
        c = Conv<pads = [1, 1, 1, 1]>(x, w)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)
        r = Reshape(p, shape)
        y = Softmax<axis = 1>(r)
    }"""
    model = parse(text, w=normal(1, 2, 3, 3), shape=i64(1, -1))
    del model.opset_import[1:]
    return model.SerializeToString()


def test_a_file_cut_off_at_any_length():
    content = small_network()
    for length in range(1, len(content)):
        with pytest.raises(foveal.InvalidModelError, match="cut off"):
            foveal.load(content[:length])


def test_a_damaged_file_runs_or_gets_an_error():
    content = small_network()
    feed = {"x": normal(1, 2, 4, 4)}
    generator = random.Random(0)
    ran = 0
    for _ in range(3000):
        damaged = bytearray(content)
        damaged[generator.randrange(len(content))] = generator.randrange(256)
        with contextlib.suppress(foveal.Error):
            foveal.load(bytes(damaged)).run(feed)
            ran += 1
    assert 0 < ran < 3000
