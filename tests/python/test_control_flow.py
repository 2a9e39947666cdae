"""Loops and scans agree with ONNX Runtime, whether they are lowered as one loop or unrolled."""

import numpy as np
import pytest
from onnx_cases import DEVICES, assert_same, f32, i64, load, normal, parse, run_onnx_runtime

import foveal

CONSTANTS = {"yes": np.array(True), "one": np.float32(1), "axis0": i64(0), "step": i64(1)}


def loop(body, trips="n"):
    """A loop over `v`, whose body makes `more`, `next` and `out` of `i`, `c` and `u`."""
    return f"""g (int64 n, float limit, float[2] v) => (last, outs) {{
        last, outs = Loop({trips}, yes, v) <body = b (int64 i, bool c, float[?] u)
            => (bool more, float[?] next, float out) {{ {body} }}>
    }}"""


TOTAL = "out = ReduceSum<keepdims = 0>(next)"
COUNTED = f"more = Identity(c)  k = Cast<to = 1>(i)  next = Add(u, k)  {TOTAL}"
UNTIL_LIMIT = f"next = Add(u, one)  {TOTAL}  more = Less(out, limit)"
LOOPS = {
    "counted": loop(COUNTED),
    "stops by count or data": loop(UNTIL_LIMIT),
    "stops by data": loop(UNTIL_LIMIT, trips='""'),
    "uses its trip number and stops by data": loop(
        "k = Cast<to = 1>(i)  next = Add(u, one)  out = Add(k, k)  more = Less(k, limit)"
    ),
    "grows": loop(f"next = Concat<axis = 0>(u, v)  {TOTAL}  more = Less(out, limit)"),
    "slices by its trip number": loop(f"""
        more = Identity(c)
        begin = Unsqueeze(i, axis0)
        end = Add(begin, step)
        part = Slice(u, axis0, end)
        sum = ReduceSum(part)
        scaled = Tanh(sum)
        next = Sub(u, scaled)
        {TOTAL}"""),
    "branches by data": loop(f"""
        more = Identity(c)
        sum = ReduceSum<keepdims = 0>(u)
        is_low = Less(sum, limit)
        next = If(is_low) <then_branch = p () => (float[?] r) {{ r = Add(u, v) }},
                           else_branch = q () => (float[?] s) {{ s = Neg(u) }}>
        {TOTAL}"""),
    "nested": loop(f"""
        more = Identity(c)
        next = Loop(n, yes, u) <body = d (int64 j, bool e, float[?] w) => (bool f, float[?] z) {{
            f = Identity(e)
            ij = Sub(i, j)
            k = Cast<to = 1>(ij)
            t = Add(w, k)
            z = Add(t, v)
        }}>
        {TOTAL}"""),
}


def check(model, feeds, device):
    loaded = load(model, device)
    for feed in feeds:
        assert_same(list(loaded.run(feed).values()), run_onnx_runtime(model, feed))


def loop_feed(trips, limit):
    return {"n": np.array(trips), "limit": np.array(limit, np.float32), "v": f32(1, 2)}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", LOOPS)
def test_loops(name, device):
    # Emitted values get room for 16 trips, then for 32 more: these end on both sides of each.
    settings = [(0, 9), (1, 9), (5, 0), (16, 99), (17, 99), (60, 35), (60, 37), (60, 99), (60, 101)]
    feeds = [loop_feed(*setting) for setting in [*settings, settings[1]]]
    check(parse(LOOPS[name], **CONSTANTS), feeds, device)


@pytest.mark.parametrize("device", DEVICES)
def test_a_huge_trip_count_costs_nothing(device):
    check(parse(loop(UNTIL_LIMIT), **CONSTANTS), [loop_feed(2**63 - 1, 5000)], device)


@pytest.mark.parametrize("device", DEVICES)
def test_a_loop_that_fills_a_sequence(device):
    text = """g (int64 n, float limit, float[2] v) => (y) {
        empty = SequenceEmpty()
        full = Loop(n, yes, empty) <body = b (int64 i, bool c, seq(float[2]) s)
                => (bool more, seq(float[2]) next) {
            more = Identity(c)
            k = Cast<to = 1>(i)
            item = Mul(v, k)
            next = SequenceInsert(s, item)
        }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(full)
    }"""
    check(parse(text, **CONSTANTS), [loop_feed(3, 0), loop_feed(20, 0)], device)


RUNNING_SUM = """body = b (float[2] s, float[2] e) => (float[2] next, float[2] out) {
    next = Add(s, e)
    out = Mul(next, e)
}"""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "attributes",
    [
        "scan_input_axes = [1]",
        "scan_input_axes = [-1], scan_input_directions = [1]",
        "scan_input_axes = [1], scan_output_axes = [-1], scan_output_directions = [1]",
    ],
)
def test_scan(attributes, device):
    text = f"""g (float[2] state, float[2,?] x) => (last, outs) {{
        last, outs = Scan(state, x) <num_scan_inputs = 1, {attributes}, {RUNNING_SUM}>
    }}"""
    check(parse(text), [{"state": f32(1, 2), "x": normal(2, n)} for n in (1, 3, 40)], device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("direction", [0, 1])
def test_scan_of_opset_8_with_lengths(direction, device):
    text = f"""g (int64[3] lengths, float[3,2] state, float[3,4,2] x) => (last, outs) {{
        last, outs = Scan(lengths, state, x)
            <num_scan_inputs = 1, directions = [{direction}], {RUNNING_SUM}>
    }}"""
    feed = {"lengths": i64(4, 1, 3), "state": normal(3, 2), "x": normal(3, 4, 2)}
    check(parse(text, 8), [feed], device)


def test_an_error_in_a_body_names_both_nodes():
    model = load(parse(loop(f"more = Not(c)  next = Concat<axis = 5>(u, u)  {TOTAL}"), **CONSTANTS))
    with pytest.raises(foveal.Error, match=r"\(Loop\).*'next' \(Concat\).*axis 5"):
        model.run(loop_feed(1, 0))
