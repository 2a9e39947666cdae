"""How operators are called: operands, strides, outputs, plans and fused functions."""

import gc
import inspect
import resource
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from foveal import _calls, _native, ops
from tools import operator_files

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def numbers(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(0, 10, shape).astype(dtype)


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


def refused(message):
    return pytest.raises(foveal.InvalidArgumentError, match=message)


@st.composite
def views(draw, shape, dtype):
    """An array of `shape` inside a larger one, with its axes in any order and at any steps."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    outer = [shape[axis] * abs(steps[axis]) + draw(st.integers(0, 1)) for axis in order]
    base = numbers(*outer, dtype=dtype, seed=draw(st.integers(0, 9)))
    view = base.transpose(np.argsort(order))[(*(slice(None, None, s) for s in steps), ...)]
    return view[(*map(slice, shape), ...)]


shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=19)
dtypes = st.sampled_from([np.float32, np.float64, np.float16, np.int32, np.uint8])


def test_the_committed_files_follow_from_the_table():
    for path, text in operator_files.contents().items():
        is_current = (operator_files.ROOT / path).read_text("utf-8") == text
        assert is_current, f"{path} is stale: run `python -m tools.operator_files`"


def test_every_operator_has_a_signature_that_leaves_the_calls_own_keywords_free():
    for name in _native.operator_names():
        operator = getattr(ops, _calls.python_name(name))
        assert operator.__doc__
        assert {"out", "accumulate", "name"} <= inspect.signature(operator).parameters.keys()
        assert "in_place" not in inspect.signature(operator).parameters
    assert inspect.signature(ops.gelu).parameters["approximate"].default is False


@seeded
@given(st.data(), shapes, dtypes)
def test_inputs_and_outputs_may_have_any_strides(data, shape, dtype):
    a, b, out = (data.draw(views(shape, dtype)) for _ in range(3))
    if shape and data.draw(st.booleans()):
        b = np.broadcast_to(b[..., :1], shape) if b.size else b
    expected = np.asarray(a * b)
    assert_same(ops.mul(a, b), expected)

    base = out if out.base is None else out.base
    untouched = base.sum(dtype=np.float64) - out.sum(dtype=np.float64)
    assert ops.mul(a, b, out=out) is out
    assert_same(out, expected)
    assert base.sum(dtype=np.float64) - out.sum(dtype=np.float64) == untouched


@pytest.mark.parametrize("size", [1, 17, 770, 100_003])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32])
@pytest.mark.parametrize(
    "cut",
    [
        lambda x: (x, x, x),
        lambda x: (x, x.copy(), x),
        lambda x: (x[:-1], x[1:], x[1:]),
        lambda x: (x[1:], x[1:], x[:-1]),
        lambda x: (x[::-1], x, x),
        lambda x: (x[::2], x[::2], x[::2]),
        lambda x: (x, x[:1], x),
    ],
)
def test_an_output_may_overlap_the_inputs(cut, dtype, size):
    a, b, out = cut(numbers(size, dtype=dtype))
    expected = a + b
    ops.add(a, b, out=out)
    assert_same(out, expected)


def test_in_place_beyond_pointwise_operators():
    x = numbers(40, 40)
    expected = x @ x
    assert_same(ops.matmul(x, x, out=x), expected)
    a, b = numbers(33), numbers(33, seed=1)
    expected = a * b, a + b
    foveal.fuse(lambda a, b: (a * b, a + b))(a, b, out=(a, b))
    assert_same((a, b), expected)


def test_misaligned_and_byte_swapped_arrays():
    x = numbers(5, 3)
    records = np.zeros((5, 3), [("tag", "u1"), ("value", "f4")])
    records["value"] = x
    assert_same(ops.add(records["value"], x.astype(">f4")), x + x)
    out = np.zeros(x.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(x.shape)
    assert_same(ops.add(x, x, out=out), x + x)


@pytest.mark.parametrize("alpha", [1, 0.5])
@pytest.mark.parametrize("beta", [0, 1, -2])
@pytest.mark.parametrize("step", [1, -2])
def test_accumulating_leaves_an_operators_own_alpha_alone(alpha, beta, step):
    a, b = numbers(3, 21), numbers(21, seed=1)
    out = numbers(3, 21 * abs(step), seed=2)[:, ::step]
    expected = alpha * (a + 3 * b) + beta * out
    if beta == 0:
        out[:] = np.nan
    assert_same(ops.add(a, b, alpha=3, out=out, accumulate=(alpha, beta)), expected)


def test_accumulating_integers():
    out = np.array([0, 200, 3], np.uint8)
    ops.relu(np.array([5, 200, 0], np.uint8), out=out, accumulate=(0.5, 1))
    assert out.tolist() == [2, 255, 3]
    large = np.array([2**60 + 1])
    assert ops.relu(large, out=large.copy(), accumulate=(1, 1)).tolist() == [2**61 + 2]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.uint8])
def test_plain_numbers_take_the_type_of_the_tensors(dtype):
    x = numbers(7, dtype=dtype)
    for number in [0, 2, 9, 11, *[0.1, -0.5] * (x.dtype.kind == "f")]:
        assert_same(ops.mul(x, number), x * number)
        assert_same(ops.mul(number, x), x * number)
    assert_same(ops.where(x > 4, x, 0), np.where(x > 4, x, 0))
    assert_same(ops.gather(x, 3), x[3, ...])


def test_plain_numbers_alone():
    assert_same(ops.add(1, 2), np.array(3, np.int64))
    assert_same(ops.add(1, 2.5), np.array(3.5, np.float32))


def test_attributes_come_in_numpys_forms_too():
    x = numbers(2, 3)
    for shape in [(3, 2), [3, -1], np.array([3, 2]), (np.int64(3), np.int8(2)), range(3, 1, -1)]:
        assert ops.reshape(x, shape=shape).shape == (3, 2)
    for dtype in ["int16", np.int16, np.dtype(np.int16)]:
        assert ops.cast(x, dtype=dtype).dtype == np.int16
    assert_same(ops.add(x, x, alpha=np.float32(2)), 3 * x)


def test_many_inputs_and_outputs():
    x = numbers(40, 2)
    rows = ops.unstack(x)
    assert_same(rows, x)
    assert_same(ops.concat(*rows), x.ravel())
    assert_same(ops.concat(list(rows)), x.ravel())
    assert isinstance(ops.unstack(x[:1]), tuple)


def test_shapes_that_depend_on_data():
    for x in np.array([0, 2, 0, 1]), np.array([3, 2, 0, 1]):
        assert_same(ops.nonzero(x[::-1]), np.argwhere(x[::-1]))
    out = np.ones((3, 1), np.int64)
    assert ops.nonzero(x, out=out, accumulate=(1, 1)).ravel().tolist() == [1, 2, 4]
    assert foveal.infer(ops.nonzero, x).shape == (None, 1)
    with pytest.raises(foveal.UnsupportedError, match="nonzero: the call cannot be planned"):
        foveal.plan(ops.nonzero, x)


X = numbers(2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.add(X), "add: input 'b' is missing"),
        (lambda: ops.relu(X, X), "relu: expected at most 1 inputs, got 2"),
        (lambda: ops.add(X, X.T), r"add: .*\[2, 3\] and \[3, 2\]"),
        (lambda: ops.add(X, X, alfa=1), "add: unknown attribute 'alfa'"),
        (lambda: ops.add(X, X, alpha="1"), "add: attribute 'alpha': expected a number"),
        (lambda: ops.add(X, X, alpha={}), "add: attribute 'alpha': cannot take"),
        (lambda: ops.add(X, [[1], [1, 2]]), "add: "),
        (lambda: ops.add(X, 2**70), "add: expected an integer of 64 bits"),
        (lambda: ops.add(X.astype(np.uint8), 300), "add: 300 is outside the range of uint8"),
        (lambda: ops.gather(X, 5), "gather: .*index 5 is out of range"),
        (lambda: ops.relu(X, out=X.T.copy()), r"relu: output 0: expected float32\[2, 3\]"),
        (lambda: ops.relu(X, out=X.astype(int)), r"relu: output 0: .* got int64"),
        (lambda: ops.relu(X, out=(X.copy(), X.copy())), "relu: expected 1 outputs, got 2"),
        (lambda: ops.relu(X, out=np.broadcast_to(X, X.shape)), "relu: out: expected a writable"),
        (lambda: ops.relu(X, out=np.ndarray((2, 3), "f4", X.copy(), 0, (0, 4))), "share memory"),
        (lambda: ops.relu(X, accumulate=(1, 1)), "relu: accumulating needs outputs"),
        (lambda: ops.relu(X, out=X.copy(), accumulate=2), r"relu: accumulate: expected \(alpha"),
        (lambda: ops.relu(foveal.TensorType("float32", (2,))), "relu: .* has no data"),
    ],
)
def test_errors_name_the_operator(call, message):
    with refused(message):
        call()


def test_inferring_runs_nothing():
    huge = foveal.TensorType(np.float16, (1 << 16, 1 << 16))
    result = foveal.infer(ops.less, huge, 0.5)
    assert (result.dtype, result.shape) == (bool, huge.shape)
    assert [row.shape for row in foveal.infer(ops.unstack, X)] == [(3,), (3,)]
    assert foveal.infer(ops.cast, result, dtype="uint8").dtype == np.uint8


def test_a_plan_keeps_its_constants_and_stays_in_its_workspace():
    weights = numbers(16, 8, 3, 3)
    images = [numbers(1, 8, 20, 20, seed=seed) for seed in range(2)]
    expected = [ops.conv(image, weights, pads=1) for image in images]
    image_type = foveal.TensorType(np.float32, (1, 8, 20, 20))
    plan = foveal.plan(ops.conv, image_type, foveal.constant(weights), pads=1)
    weights[:] = 0
    out = np.empty(plan.outputs[0].shape, plan.outputs[0].dtype)
    for offset, (image, answer) in enumerate(zip(images, expected, strict=True), 1):
        memory = np.full(plan.workspace_bytes + 100, 0xFF, np.uint8)
        plan(image, out=out, workspace=memory[offset : offset + plan.workspace_bytes])
        assert_allclose(out, answer, rtol=1e-5)
        assert memory[0] == memory[offset + plan.workspace_bytes :].min() == 0xFF
        assert memory.min() < 0xFF
        assert_same(plan(image), out)


def test_a_plan_checks_what_it_is_given():
    x = numbers(4, 4)
    plan = foveal.plan(ops.matmul, x, x)
    with refused(r"matmul: input 1: planned for float32\[4, 4\], got .* strides \[4, 16\]"):
        plan(x, x.T)
    with refused("matmul: expected the 2 inputs"):
        plan(x)
    for size in 0, plan.workspace_bytes - 1:
        with refused("matmul: expected a workspace of"):
            plan(x, x, workspace=bytearray(size))
    with refused("matmul: workspace: expected a writable"):
        plan(x, x, workspace=bytes(plan.workspace_bytes))
    with refused("not planned in place"):
        plan(x, x, out=x)
    expected = x @ x
    assert_same(foveal.plan(ops.matmul, x, x, in_place=True)(x, x, out=x), expected)


def test_large_results_reuse_their_pages_and_never_each_others():
    x = numbers(1 << 22)
    first, second = ops.add(x, 1), ops.add(x, 2)
    assert_same(second - first, np.ones_like(x))
    ops.add(x, 1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(20):
        ops.add(x, 1)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 20


def test_threads_share_the_cache_while_it_turns_over():
    def work(start):
        for size in range(start, start + 700):
            x = np.full(size, start, np.float32)
            assert ops.add(x, size).tolist() == [start + size] * size

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [0, 300, 600]))


def test_a_function_is_traced_once_for_each_set_of_shapes():
    traced = []

    @foveal.fuse
    def blend(a, b, weight):
        """Mixes two arrays."""
        traced.append(a.shape)
        return a * weight + b * (1 - weight)

    a, b = numbers(4, 4), numbers(4, 4, seed=1)
    assert_same(blend(a, b, 0.25), a * 0.25 + b * 0.75)
    assert_same(blend(a.T, b, 0.5, out=np.empty_like(a)), (a.T + b) / 2)
    assert_same(blend(a[0], b, 1.0), np.broadcast_to(a[0], b.shape))
    assert traced == [(4, 4), (4,)]
    assert (blend.__name__, blend.__doc__) == ("blend", "Mixes two arrays.")


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: (2 - a) * b / 4 + -a,
        lambda a, b: 12 / b + a // b + a % 3 + 7 % b,
        lambda a, b: abs(a - b) ** 2 + 2**a,
        lambda a, b: (a < b) & ~(a == 3) | (b >= 9) ^ (a != b),
        lambda a, b: (a @ b, a > 2, a <= b),
        lambda a, b: np.ones(5, np.float32) + a * b,
    ],
)
def test_symbols_have_pythons_arithmetic(formula):
    a, b = numbers(5, 5), numbers(5, 5, seed=1) + 1
    assert_allclose(np.array(foveal.fuse(formula)(a, b), float), formula(a, b), rtol=1e-6)


def test_dividing_symbols_of_integers_gives_fractions():
    x = numbers(9, dtype=np.uint8)
    assert_same(foveal.fuse(lambda x: x / 2)(x), x / np.float32(2))


def test_functions_nest_take_keywords_and_can_be_planned():
    shift = foveal.fuse(lambda x, by=1: x + by)
    outer = foveal.fuse(lambda x, times: sum((shift(x, by=i) for i in range(times)), x))
    assert_same(outer(X, times=3), 4 * X + 3)
    assert_same(outer(X, times=1), 2 * X)
    assert_same(foveal.plan(outer, X, times=2)(X), 3 * X + 1)
    assert foveal.infer(lambda x: x > 0, X).dtype == bool


def test_a_long_chain_over_large_arrays():
    a, b = numbers(1031, 1033), numbers(1031, 1033, seed=1)
    expected = np.maximum(abs(a - b) * 0.5 + b, 3)
    chain = foveal.fuse(lambda a, b: ops.maximum(abs(a - b) * 0.5 + b, 3))
    assert_same(chain(a, b), expected)
    assert_same(chain(a, b, out=b), expected)


def test_what_goes_wrong_in_a_function_reaches_its_caller():
    with pytest.raises(KeyError, match="missing"):
        foveal.fuse(lambda x: {}["missing"])(X)
    with refused("a symbol has no data to branch on"):
        foveal.fuse(lambda x: x if x > 0 else -x)(X)
    with refused("gave no results"):
        foveal.fuse(lambda x: None)(X)
    endless = foveal.fuse(lambda x: endless(x))
    with refused("nest deeper than the limit"):
        endless(X)
    escaped = []
    foveal.fuse(lambda x: escaped.append(x) or x)(X)
    with refused("the graph is finished"):
        ops.relu(escaped[0])


def test_a_function_that_refers_to_itself_is_collected():
    holder = []
    holder.append(foveal.fuse(lambda x, holder=holder: x + len(holder)))
    holder[0](X)
    alive = weakref.ref(holder[0])
    del holder
    gc.collect()
    assert alive() is None


def test_the_tangent_is_accurate_beside_its_poles_and_zeros():
    turns = np.arange(-19_000, 19_000) * np.pi / 2
    x = np.concatenate([turns, np.linspace(-4, 4, 10_001), [1e6, -3e30]]).astype(np.float32)
    np.testing.assert_allclose(ops.tan(x), np.tan(x.astype(np.float64)), rtol=5e-7)
