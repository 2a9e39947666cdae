"""Convolutions, pools and resizing at random geometries, against other implementations."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from onnx_cases import case, f32, i64, normal, run_onnx_reference, run_onnx_runtime

seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def integers(draw, count, low, high):
    return draw(st.lists(st.integers(low, high), min_size=count, max_size=count))


@st.composite
def windows(draw):
    """Spatial extents, and the attributes of a window that fits them."""
    rank = draw(st.integers(1, 3))
    kernel = integers(draw, rank, 1, 4)
    attributes = {"kernel_shape": kernel, "strides": integers(draw, rank, 1, 3)}
    dilations = [1] * rank
    if draw(st.booleans()):
        attributes["auto_pad"] = draw(st.sampled_from(["VALID", "SAME_UPPER", "SAME_LOWER"]))
        # ONNX Runtime pads by a negative amount where a stride skips elements.
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
    else:
        attributes["dilations"] = dilations = integers(draw, rank, 1, 2)
        attributes["pads"] = [draw(st.integers(0, size - 1)) for size in kernel * 2]
    spans = (np.array(kernel) - 1) * dilations + 1
    return (spans + integers(draw, rank, 0, 5)).tolist(), attributes


@seeded
@given(windows(), st.integers(1, 3), st.integers(1, 3), st.integers(1, 3))
def test_conv(window, groups, depth, width):
    extents, attributes = window
    x = normal(2, groups * depth, *extents)
    weights = normal(groups * width, depth, *attributes["kernel_shape"]) / 4
    node = case("Conv", 11, x, weights, normal(groups * width), group=groups, **attributes)
    node.check_against(run_onnx_runtime)


@seeded
@given(windows(), st.integers(1, 3), st.integers(1, 3), st.integers(1, 3), st.data())
def test_conv_transpose(window, groups, depth, width, data):
    extents, attributes = window
    strides, kernel = attributes["strides"], attributes["kernel_shape"]
    if "pads" in attributes:
        attributes["output_padding"] = [data.draw(st.integers(0, s - 1)) for s in strides]
        if data.draw(st.booleans()):
            del attributes["pads"]
            lengths = (np.array(extents) - 1) * strides + kernel
            attributes["output_shape"] = [data.draw(st.integers(1, n)) for n in lengths.tolist()]
    x = normal(2, groups * depth, *extents)
    weights = normal(groups * depth, width, *kernel) / 4
    node = case("ConvTranspose", 11, x, weights, normal(groups * width), group=groups, **attributes)
    node.check_against(run_onnx_runtime)


POOLS = [
    ("MaxPool", {}),
    ("MaxPool", {"outputs": 2}),
    ("AveragePool", {}),
    ("AveragePool", {"count_include_pad": 1}),
    ("LpPool", {"p": 3}),
]


@seeded
@given(windows(), st.sampled_from(POOLS), st.integers(0, 1))
def test_pools(window, pool, ceil_mode):
    extents, attributes = window
    op, options = pool
    node = case(op, 19, normal(2, 3, *extents), ceil_mode=ceil_mode, **options, **attributes)
    node.check_against(run_onnx_runtime)


ALIGNMENTS = st.sampled_from(
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
)


@st.composite
def resizes(draw):
    """An image, and the scales or the sizes to resize it by."""
    x = normal(1, 2, *integers(draw, 2, 3, 9))
    if draw(st.booleans()):
        return x, None, None, i64(1, 2, *integers(draw, 2, 1, 14))
    return x, None, f32(1, 1, *np.divide(integers(draw, 2, 3, 24), 8))


@seeded
@given(
    resizes(),
    ALIGNMENTS,
    st.sampled_from(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
)
def test_nearest_resize(inputs, alignment, rounding):
    node = case(
        "Resize", 19, *inputs, coordinate_transformation_mode=alignment, nearest_mode=rounding
    )
    node.check_against(run_onnx_reference)


@seeded
@given(resizes(), ALIGNMENTS, st.sampled_from(["linear", "cubic"]), st.booleans(), st.booleans())
def test_interpolating_resize(inputs, alignment, mode, antialias, exclude_outside):
    options = {"mode": mode, "antialias": antialias, "exclude_outside": exclude_outside}
    node = case("Resize", 19, *inputs, coordinate_transformation_mode=alignment, **options)
    # The reference takes the wrong neighbour where this alignment lands just short of an element.
    is_symmetric = alignment == "half_pixel_symmetric"
    assume(not (is_symmetric and (antialias or exclude_outside)))
    node.check_against(run_onnx_runtime if is_symmetric else run_onnx_reference)
