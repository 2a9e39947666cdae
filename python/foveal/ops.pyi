# Written by `python -m tools.operator_files` from the table in src/library.
# fmt: off

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

_Integers: TypeAlias = int | Sequence[int]
_Numbers: TypeAlias = float | Sequence[float]
_Factors: TypeAlias = tuple[float, float]

__all__ = ["abs", "abs_diff", "activation", "adam", "add", "add_n", "add_weighted", "adder_conv",
    "alpha_blend", "arange", "argmax", "argmin", "assert_", "assign", "assign_add", "assign_sub",
    "audio_spectrogram", "avg_pool", "batch_norm", "batch_norm_fold", "batch_norm_training",
    "batch_to_space", "bias_add", "binary_cross_entropy", "bitwise_and", "bitwise_not",
    "bitwise_or", "bitwise_xor", "box_blur", "broadcast_to", "cast", "ceil", "channel_shuffle",
    "clip", "compare", "concat", "control_depend", "conv", "conv_transpose", "cos", "crop",
    "crop_and_resize", "cumprod", "cumsum", "cvt_color", "depend", "depth_to_space", "dequantize",
    "detection_post_process", "dilate", "div", "dropout", "eltwise", "elu", "embedding", "equal",
    "erf", "erode", "exp", "expm1", "extract_image_patches", "fake_quantize", "fill", "flatten",
    "flip", "floor", "floor_div", "fmod", "from_channel_blocks", "from_weight_tiles", "full",
    "gather", "gather_nd", "gaussian_blur", "gelu", "greater", "greater_equal", "grouped_softmax",
    "gru", "hard_sigmoid", "hard_swish", "hashtable_lookup", "heatmap_to_coords", "if_", "imag",
    "instance_norm", "interp", "invert_permutation", "is_finite", "l2_loss", "l2_normalize",
    "l2_pool", "layer_norm", "leaky_relu", "less", "less_equal", "linear", "linspace",
    "local_response_norm", "log", "log1p", "log_softmax", "logical_and", "logical_not",
    "logical_or", "logical_xor", "lsh_projection", "lstm", "matmul", "max_pool",
    "max_pool_with_argmax", "max_unpool", "maximum", "mean_variance_norm", "merge", "mfcc",
    "min_max_loc", "minimum", "mod", "momentum", "mul", "multinomial", "neg", "nms", "nonzero",
    "not_equal", "one_hot", "pad", "partial", "pow", "prelu", "premultiply_alpha", "prior_box",
    "quantize", "quantized_cast", "random_fill", "random_normal", "random_shuffle",
    "random_uniform", "rank", "real", "reciprocal", "reduce_all", "reduce_l1", "reduce_max",
    "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum", "reduce_sum_square", "relu", "relu6",
    "reorg", "replace_background", "rescale", "reshape", "resize", "reverse_sequence", "rfft",
    "roi_pool", "rotate", "round", "rsqrt", "scale", "scale_add", "scatter_nd", "segment_sum",
    "selu", "sgd", "shape", "sigmoid", "sigmoid_cross_entropy", "sign", "sin", "size", "skip_gram",
    "slice", "smooth_l1_loss", "softmax", "softmax_cross_entropy", "softplus", "softsign",
    "space_to_batch", "space_to_depth", "sparse_softmax_cross_entropy", "sparse_to_dense",
    "spatial_pyramid_pool", "splice", "split", "sqrt", "square", "squared_difference", "squeeze",
    "ssd_negative_loss", "stack", "strided_slice", "sub", "swish", "switch", "tan", "tanh",
    "tensor_list_from_tensor", "tensor_list_get_item", "tensor_list_reserve",
    "tensor_list_set_item", "tensor_list_stack", "text_features", "text_normalize", "text_predict",
    "threshold", "thresholded_relu", "tile", "to_channel_blocks", "to_weight_tiles", "top_k",
    "transpose", "unique", "unsqueeze", "unstack", "vjp", "warp_affine", "warp_perspective",
    "where", "while_loop", "zeros_like"]

def add(a: Any, b: Any, /, *, alpha: float = ..., saturate: bool = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a + alpha * b; uint8 results round and saturate, or else wrap like other integers."""

def sub(a: Any, b: Any, /, *, alpha: float = ..., saturate: bool = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a - alpha * b, with the options of add."""

def mul(a: Any, b: Any, /, *, scale: float = ..., saturate: bool = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """scale * a * b, with the options of add."""

def div(a: Any, b: Any, /, *, scale: float = ..., saturate: bool = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """scale * a / b, with the options of add; other integers truncate, and an integer over 0 is
    0."""

def floor_div(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """floor(a / b)."""

def mod(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The remainder with the sign of b."""

def fmod(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The remainder with the sign of a."""

def pow(x: Any, p: Any = ..., /, *, exponent: float | None = ..., scale: float = ...,
    shift: float = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """(shift + scale * x) to the power p, or else to the power exponent, in the type of x."""

def maximum(*inputs: Any, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The largest at each element."""

def minimum(*inputs: Any, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The smallest at each element."""

def add_n(*inputs: Any, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The sum at each element."""

def eltwise(*inputs: Any, mode: str = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., input_scale: _Numbers | None = ...,
    input_zero_point: _Integers = ..., output_scale: float | None = ...,
    output_zero_point: int = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Combines the inputs at each element."""

def squared_difference(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """(a - b)^2; uint8 saturates."""

def abs_diff(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The distance between a and b; integers do not wrap."""

def add_weighted(a: Any, b: Any, /, *, alpha: float = ..., beta: float = ..., gamma: float = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """alpha * a + beta * b + gamma; integers round and saturate."""

def scale_add(a: Any, b: Any, /, *, scale: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """scale * a + b; integers round and saturate."""

def rescale(x: Any, /, *, scale: float = ..., bias: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """scale * x + bias; integers round and saturate."""

def abs(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The magnitude."""

def neg(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """-x."""

def sign(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """-1, 0 or 1."""

def square(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """x * x."""

def sqrt(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The square root."""

def rsqrt(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """1 / sqrt(x)."""

def reciprocal(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """1 / x."""

def exp(x: Any, /, *, base: float = ..., scale: float = ..., shift: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """base^(shift + scale * x); a base of -1 stands for e."""

def expm1(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """e^x - 1, accurate near 0."""

def log(x: Any, /, *, base: float = ..., scale: float = ..., shift: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The logarithm of shift + scale * x; a base of -1 stands for e."""

def log1p(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """ln(1 + x), accurate near 0."""

def sin(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The sine of an angle in radians."""

def cos(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The cosine of an angle in radians."""

def tan(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The tangent of an angle in radians."""

def erf(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The error function."""

def floor(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Rounds down."""

def ceil(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Rounds up."""

def round(x: Any, /, *, ties: str = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The nearest whole number."""

def clip(x: Any, /, *, low: float = ..., high: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """min(max(x, low), high)."""

def cast(x: Any, dtype_tensor: Any = ..., /, *, dtype: DTypeLike | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Converts to dtype, or to the type whose ONNX number the second input holds; floats truncate
    to integers."""

def is_finite(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """True where x is neither NaN nor infinite."""

def equal(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a == b."""

def not_equal(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a != b."""

def less(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a < b."""

def less_equal(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a <= b."""

def greater(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a > b."""

def greater_equal(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a >= b."""

def compare(a: Any, b: Any, /, *, relation: str = ..., mask: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Whether the relation holds; a mask has 255 and 0 in the type of the inputs."""

def logical_and(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """True where both are."""

def logical_or(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """True where either is."""

def logical_xor(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """True where exactly one is."""

def logical_not(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """True where x is false."""

def bitwise_and(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The bits that both have."""

def bitwise_or(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The bits that either has."""

def bitwise_xor(a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The bits that exactly one has."""

def bitwise_not(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Inverts every bit."""

def where(condition: Any, a: Any, b: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """a where the condition is true, and b elsewhere; one bool can also choose between two
    lists."""

def activation(x: Any, /, *, kind: str = ..., parameters: _Numbers | None = ...,
    propagate_nan: bool = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The activation of that kind, with the attributes of its own entry as parameters; clipped_relu
    takes a ceiling, and hard_tanh two bounds. NaN counts as 0 unless it propagates."""

def relu(x: Any, /, *, propagate_nan: bool = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """max(x, 0); NaN becomes 0 unless it propagates."""

def relu6(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """clip(x, 0, 6)."""

def leaky_relu(x: Any, /, *, slope: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x where it is positive, and slope * x elsewhere."""

def elu(x: Any, /, *, alpha: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x where it is positive, and alpha * (e^x - 1) elsewhere."""

def selu(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The elu with the alpha and the scale that keep mean and variance."""

def thresholded_relu(x: Any, /, *, threshold: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """x where it is above the threshold, and 0 elsewhere."""

def sigmoid(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """1 / (1 + e^-x)."""

def hard_sigmoid(x: Any, /, *, alpha: float = ..., beta: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """clip(alpha * x + beta, 0, 1)."""

def tanh(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The hyperbolic tangent."""

def softsign(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x / (1 + abs(x))."""

def softplus(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """ln(1 + e^x), without overflow."""

def swish(x: Any, /, *, scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x * sigmoid(scale * x)."""

def hard_swish(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x * relu6(x + 3) / 6."""

def gelu(x: Any, /, *, approximate: bool = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x times the normal distribution up to x, or the approximation of that with tanh."""

def prelu(x: Any, slope: Any, /, *, axis: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """leaky_relu with one slope, or one for each index of the axis."""

def reduce_sum(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """scale times the sum over the axes: all, those listed, or those from one to the end. Integers
    add up in 64 bits."""

def reduce_mean(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The mean, with the options of reduce_sum; integers give float64."""

def reduce_max(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The largest, with the options of reduce_sum."""

def reduce_min(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The smallest, with the options of reduce_sum."""

def reduce_prod(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The product, with the options of reduce_sum."""

def reduce_all(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Whether all are true, over the axes of reduce_sum."""

def reduce_l1(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ..., to_end: bool = ...,
    scale: float = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The sum of the magnitudes, with the options of reduce_sum."""

def reduce_sum_square(x: Any, /, *, axes: _Integers | None = ..., keep_dims: bool = ...,
    to_end: bool = ..., scale: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The sum of the squares, with the options of reduce_sum; uint8 gives float32."""

def argmax(x: Any, /, *, axis: int | None = ..., top_k: int = ..., keep_dims: bool = ...,
    values_only: bool = ..., with_values: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The indices of the top_k largest along the axis, or within each flattened sample, best first;
    ties go to the lowest index."""

def argmin(x: Any, /, *, axis: int | None = ..., top_k: int = ..., keep_dims: bool = ...,
    values_only: bool = ..., with_values: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """As argmax, for the smallest."""

def min_max_loc(image: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The extreme pixels, and the first place of each as (row, column)."""

def cumsum(x: Any, axis_tensor: Any = ..., /, *, axis: int = ..., exclusive: bool = ...,
    reverse: bool = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The running sum along the axis; an exclusive one leaves out the element itself."""

def cumprod(x: Any, axis_tensor: Any = ..., /, *, axis: int = ..., exclusive: bool = ...,
    reverse: bool = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The running product, with the options of cumsum."""

def segment_sum(x: Any, ids: Any, /, *, num_segments: int, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """y[s] sums the slices of x whose id is s; negative ids are skipped."""

def reshape(x: Any, /, *, shape: _Integers, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The same elements under a new shape, in which one extent may be -1."""

def flatten(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Merges all axes but the first."""

def squeeze(x: Any, /, *, axes: _Integers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Removes the listed axes of extent 1, or all of them."""

def unsqueeze(x: Any, /, *, axes: _Integers, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Inserts axes of extent 1, at these places in the result."""

def transpose(x: Any, /, *, perm: _Integers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Axis i of y is axis perm[i] of x; without perm, the axes are reversed."""

def flip(x: Any, /, *, axes: _Integers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Reverses the listed axes, or all of them."""

def concat(*parts: Any, axis: int = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Joins tensors along an axis that they have."""

def split(x: Any, /, *, axis: int = ..., count: int | None = ..., sizes: _Integers | None = ...,
    size: int | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Cuts into a count of equal parts, parts of the listed sizes, or parts of one size and a
    rest."""

def stack(*parts: Any, axis: int = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Joins tensors along a new axis."""

def unstack(x: Any, /, *, axis: int = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Every slice along the axis, without that axis."""

def slice(x: Any, /, *, begin: _Integers, size: _Integers, axes: _Integers | None = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """A block, on the listed or else the leading axes; a size of -1 runs to the end."""

def strided_slice(x: Any, /, *, begin: _Integers, end: _Integers, strides: _Integers = ...,
    begin_mask: int = ..., end_mask: int = ..., ellipsis_mask: int = ..., new_axis_mask: int = ...,
    shrink_axis_mask: int = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """NumPy's slicing, in which bit i of a mask makes entry i open, an ellipsis, a new axis or one
    index."""

def crop(x: Any, reference: Any, /, *, axis: int = ..., offsets: _Integers = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Cuts x to the extents of the reference, from the axis on."""

def pad(x: Any, /, *, low: _Integers = ..., high: _Integers = ..., mode: str = ...,
    value: float = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Adds elements before and after each axis; symmetric mirrors with the border element, and
    reflect without."""

def tile(x: Any, /, *, repeats: _Integers, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Repeats x along each axis."""

def broadcast_to(x: Any, /, *, shape: _Integers, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Expands x to the shape, by NumPy's rules."""

def depth_to_space(x: Any, /, *, block: int, layout: str = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Moves channels into square blocks of pixels."""

def space_to_depth(x: Any, /, *, block: int, layout: str = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Moves square blocks of pixels into channels."""

def space_to_batch(x: Any, /, *, block: _Integers, low: _Integers = ..., high: _Integers = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Pads the axes after the first with zeros, and moves each offset within a block into the
    batch."""

def batch_to_space(x: Any, /, *, block: _Integers, low: _Integers = ..., high: _Integers = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Undoes space_to_batch, and crops what that pads."""

def channel_shuffle(x: Any, /, *, groups: int, subgroups: int | None = ..., axis: int = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Views the axis as [groups, subgroups, rest] and swaps the first two; without subgroups, the
    rest is 1."""

def reorg(x: Any, /, *, stride: int = ..., reverse: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Darknet's reorganisation of [N, C, H, W]; reversed, it is depth_to_space."""

def shape(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The extents, as int64."""

def rank(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The number of axes."""

def size(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The number of elements."""

def full(shape_tensor: Any = ..., /, *, shape: _Integers | None = ..., value: float = ...,
    dtype: DTypeLike = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """One value everywhere; the input can give the shape."""

def zeros_like(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Zeros with the shape and type of x."""

def fill(lengths: Any = ..., /, *, kind: str = ..., values: _Numbers | None = ...,
    shape: _Integers | None = ..., value: float = ..., dtype: DTypeLike = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The value everywhere, the listed values, 0, 1, 2 and so on, such a range for each length, or
    the value where all indices are equal."""

def arange(start: Any, limit: Any, delta: Any = ..., /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """start, start + delta and so on, stopping before the limit; delta is 1 if left out."""

def linspace(start: Any, stop: Any, /, *, num: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Evenly spaced floats from start to stop, both included."""

def gather(x: Any, indices: Any, axis_tensor: Any = ..., /, *, axis: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Slices along the axis, which the shape of the indices replaces; negative ones count from the
    end."""

def gather_nd(x: Any, indices: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The elements or slices that the rows of the indices address."""

def scatter_nd(indices: Any, updates: Any, shape_tensor: Any = ..., /, *,
    shape: _Integers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Zeros of the shape, plus the updates at the rows of the indices."""

def sparse_to_dense(indices: Any, values: Any, shape_tensor: Any = ..., /, *,
    shape: _Integers | None = ..., default_value: float = ..., validate: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The default value, with the values at the coordinates listed; validated ones must rise."""

def one_hot(indices: Any, /, *, depth: int, axis: int = ..., on_value: float = ...,
    off_value: float = ..., dtype: DTypeLike = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """A new axis with on_value at each index that lies within the depth."""

def nonzero(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The places of the elements that are not zero, as [count, rank]."""

def top_k(x: Any, k_tensor: Any = ..., /, *, k: int = ..., axis: int = ..., largest: bool = ...,
    sorted: bool = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The k largest or smallest along the axis; ties go to the lowest index, and unsorted ones may
    come in any order."""

def unique(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The distinct values of a vector as they first come, and which one each element is."""

def invert_permutation(p: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The q for which q[p[i]] = i."""

def embedding(ids: Any, table: Any, /, *shards: Any, strategy: str = ...,
    max_norm: float | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Rows by id, from a table that may go on in more shards; rows longer than max_norm are scaled
    down to it."""

def conv(x: Any, weights: Any, bias: Any = ..., /, *, stride: _Integers = ...,
    dilation: _Integers = ..., groups: int = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., input_pads: _Integers = ..., mode: str = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., input_scale: _Numbers | None = ...,
    input_zero_point: _Integers = ..., output_scale: float | None = ...,
    output_zero_point: int = ..., weight_scale: _Numbers | None = ...,
    weight_zero_point: _Integers = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Slides weights [K, C / groups, height, width] over images, which first get input_pads of
    zeros."""

def conv_transpose(x: Any, weights: Any, bias: Any = ..., /, *, stride: _Integers = ...,
    dilation: _Integers = ..., groups: int = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., output_padding: _Integers = ..., output_shape: _Integers | None = ...,
    activation: str = ..., activation_parameters: _Numbers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The transpose of conv, with weights [C, K / groups, height, width]; an output shape overrides
    the output padding."""

def adder_conv(x: Any, weights: Any, bias: Any = ..., /, *, stride: _Integers = ...,
    dilation: _Integers = ..., groups: int = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., input_pads: _Integers = ..., mode: str = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """As conv, with -abs(x - w) in place of each product."""

def linear(x: Any, weights: Any, bias: Any = ..., /, *, axis: int = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., input_scale: _Numbers | None = ...,
    input_zero_point: _Integers = ..., output_scale: float | None = ...,
    output_zero_point: int = ..., weight_scale: _Numbers | None = ...,
    weight_zero_point: _Integers = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Merges the axes of x from the axis on, and multiplies by the transpose of the weights."""

def matmul(a: Any, b: Any, bias: Any = ..., /, *, transpose_a: bool = ..., transpose_b: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The matrix product by NumPy's rules, plus the bias."""

def bias_add(x: Any, bias: Any, /, *, axis: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Adds a bias whose axes are those of x from the axis on."""

def scale(x: Any, scale: Any, bias: Any = ..., /, *, axis: int = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x * scale + bias, with both lined up as in bias_add."""

def max_pool(x: Any, /, *, size: _Integers | None = ..., stride: _Integers | None = ...,
    ceil_mode: bool = ..., global_pool: bool = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., activation: str = ..., activation_parameters: _Numbers | None = ...,
    input_scale: _Numbers | None = ..., input_zero_point: _Integers = ...,
    output_scale: float | None = ..., output_zero_point: int = ..., propagate_nan: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The largest in each window, or in each whole image; the stride is the size if left out."""

def avg_pool(x: Any, /, *, size: _Integers | None = ..., stride: _Integers | None = ...,
    ceil_mode: bool = ..., global_pool: bool = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., activation: str = ..., activation_parameters: _Numbers | None = ...,
    input_scale: _Numbers | None = ..., input_zero_point: _Integers = ...,
    output_scale: float | None = ..., output_zero_point: int = ..., count_padding: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The mean of each window of max_pool."""

def l2_pool(x: Any, /, *, size: _Integers | None = ..., stride: _Integers | None = ...,
    ceil_mode: bool = ..., global_pool: bool = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., activation: str = ..., activation_parameters: _Numbers | None = ...,
    input_scale: _Numbers | None = ..., input_zero_point: _Integers = ...,
    output_scale: float | None = ..., output_zero_point: int = ..., mean: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The root of the sum, or of the mean, of the squares in each window of max_pool."""

def max_pool_with_argmax(x: Any, /, *, size: _Integers | None = ..., stride: _Integers | None = ...,
    ceil_mode: bool = ..., global_pool: bool = ..., layout: str = ..., padding: str = ...,
    pads: _Integers = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """max_pool, and the first winner of each window as row * W + column."""

def max_unpool(x: Any, indices: Any, /, *, size: _Integers | None = ..., scale: _Integers = ...,
    pad_out: _Integers = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Zeros, with x [N, C, H, W] at its indices in each plane; a plane has the size, or else scale
    * (H, W) - pad_out."""

def spatial_pyramid_pool(x: Any, /, *, levels: int, mode: str = ..., layout: str = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Pools into 1, 2 x 2, 4 x 4 and more bins, and joins them all as [N, features]."""

def batch_norm(x: Any, mean: Any, variance: Any, scale: Any = ..., bias: Any = ..., /, *,
    epsilon: float = ..., mode: str = ..., axis: int = ..., activation: str = ...,
    activation_parameters: _Numbers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """scale * (x - mean) / sqrt(variance + epsilon) + bias, with parameters for the axis or, per
    activation, for all from it on."""

def batch_norm_training(x: Any, mean: Any, variance: Any, scale: Any = ..., bias: Any = ..., /, *,
    epsilon: float = ..., mode: str = ..., axis: int = ..., momentum: float = ...,
    training: bool = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """batch_norm by the statistics of x; the running ones keep the share momentum of what they
    were."""

def batch_norm_fold(mean: Any, variance: Any, scale: Any = ..., bias: Any = ..., /, *,
    epsilon: float = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The a and b for which batch_norm is a * x + b."""

def instance_norm(x: Any, scale: Any = ..., bias: Any = ..., /, *, epsilon: float = ...,
    axis: int = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Normalizes each sample at each index of the channel axis."""

def layer_norm(x: Any, gamma: Any = ..., beta: Any = ..., /, *, begin_norm_axis: int = ...,
    begin_params_axis: int | None = ..., epsilon: float = ..., with_statistics: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Normalizes over the last axes; gamma and beta cover the same ones, or those from
    begin_params_axis."""

def mean_variance_norm(x: Any, /, *, across_channels: bool = ..., normalize_variance: bool = ...,
    epsilon: float = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """(x - mean) / (deviation + epsilon), over each plane or each sample of [N, C, ...]."""

def local_response_norm(x: Any, /, *, depth_radius: int = ..., bias: float = ...,
    alpha: float = ..., beta: float = ..., axis: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """x / (bias + alpha * s)^beta, where s sums the squares within depth_radius along the axis."""

def l2_normalize(x: Any, /, *, axes: _Integers | None = ..., epsilon: float = ...,
    activation: str = ..., activation_parameters: _Numbers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """x / sqrt(max(sum(x^2), epsilon)), over the listed axes or all of them."""

def softmax(x: Any, /, *, axis: int = ..., per_sample: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """e^x / sum(e^x), along the axis or over each whole sample."""

def log_softmax(x: Any, /, *, axis: int = ..., per_sample: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The logarithm of softmax."""

def grouped_softmax(x: Any, /, *, num_classes: int, num_pad: int = ..., axis: int = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """softmax within each run of num_classes scores; the num_pad fillers after each run become
    0."""

def dropout(x: Any, /, *, p: float = ..., training: bool = ..., keys: _Integers | None = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """In training, zeroes each element with probability p and divides the rest by 1 - p."""

def lstm(x: Any, input_weights: Any, recurrent_weights: Any, bias: Any = ..., initial_h: Any = ...,
    initial_c: Any = ..., /, *deeper: Any, direction: str = ..., zoneout_h: float = ...,
    zoneout_c: float = ..., dropout: float = ..., training: bool = ...,
    keys: _Integers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Long short-term memory over [T, B, I], laid out as in ONNX. Deeper layers list their weights
    and bias in turn, and the states of all are joined on the first axis."""

def gru(x: Any, input_weights: Any, recurrent_weights: Any, bias: Any = ..., initial_h: Any = ...,
    lengths: Any = ..., /, *, direction: str = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Gated recurrent units over [T, B, I], laid out as in ONNX; the reset comes before the
    product."""

def resize(image: Any, /, *, size: _Integers, mode: str = ..., coordinates: str = ...,
    rounding: str = ..., aspect: str = ..., antialias: bool = ...,
    cubic_coefficient: float | None = ..., exclude_outside: bool = ..., layout: str = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Resamples to (height, width), or to fit inside or around that. OpenCV's coordinates are
    asymmetric for nearest, and else half-pixel. With antialias the filters are Pillow's, whose
    cubic coefficient is -0.5 and not -0.75."""

def interp(x: Any, /, *, size: _Integers | None = ..., zoom: int = ..., shrink: int = ...,
    pad_begin: int = ..., pad_end: int = ..., layout: str = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Crops by the negative pads to an extent E, and resamples bilinearly with aligned corners to
    the size, or to (E - 1) / shrink * zoom + 1."""

def crop_and_resize(images: Any, boxes: Any, indices: Any, /, *, size: _Integers, mode: str = ...,
    extrapolation_value: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Samples each box (y1, x1, y2, x2), given in fractions of the image of [N, H, W, C] that its
    index names, to float32."""

def extract_image_patches(images: Any, /, *, size: _Integers, stride: _Integers = ...,
    dilation: _Integers = ..., padding: str = ..., pads: _Integers = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Each window of [N, H, W, C] as channels, by row, column and channel."""

def rotate(image: Any, /, *, degrees: int, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Turns an image clockwise by a multiple of 90 degrees."""

def erode(image: Any, /, *, size: _Integers = ..., iterations: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The smallest in the rectangle around each pixel, channel by channel."""

def dilate(image: Any, /, *, size: _Integers = ..., iterations: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """As erode, for the largest."""

def box_blur(image: Any, /, *, size: _Integers = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The mean of the rectangle around each pixel; the image is mirrored at its edges."""

def gaussian_blur(image: Any, /, *, size: _Integers | None = ..., sigma: _Numbers | None = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """As box_blur, with Gaussian weights. The odd size and sigma follow from each other if one is
    left out."""

def warp_affine(image: Any, matrix: Any, /, *, size: _Integers | None = ..., mode: str = ...,
    border: str = ..., fill: float = ..., inverse: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Moves each pixel (x, y, 1) by the 2 x 3 matrix, or by its inverse, into an image of the size,
    or else of its own."""

def warp_perspective(image: Any, matrix: Any, /, *, size: _Integers | None = ..., mode: str = ...,
    border: str = ..., fill: float = ..., inverse: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """As warp_affine, with a 3 x 3 matrix."""

def cvt_color(*planes: Any, src: str = ..., dst: str = ..., standard: str = ...,
    size: _Integers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Converts an image, given as one array or as its planes, to another pixel format. The size is
    for an array whose shape does not tell it."""

def threshold(image: Any, /, *, thresh: float = ..., max_value: float = ..., inverse: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """max_value above thresh and 0 elsewhere, or the inverse."""

def premultiply_alpha(image: Any, alpha: Any, /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """image * alpha / 255, for uint8."""

def alpha_blend(image: Any, alpha: Any, frame: Any, /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Lays the image over the frame; the uint8 alpha is 255 where it is opaque."""

def replace_background(image: Any, mask: Any, background: Any, /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """image * mask + background * (1 - mask), with a float for each pixel in the mask."""

def nms(boxes: Any, scores: Any, /, *, iou_threshold: float = ..., score_threshold: float = ...,
    max_count: int | None = ..., format: str = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Greedy suppression: indices for [n, 4] and [n], or rows of (batch, class, box) for [B, n, 4]
    and [B, classes, n]."""

def roi_pool(x: Any, regions: Any, /, *, size: _Integers, spatial_scale: float = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The largest in each bin of each region (batch, x1, y1, x2, y2) of [N, C, H, W]."""

def prior_box(*, map_size: _Integers, image_size: _Integers, min_sizes: _Numbers,
    max_sizes: _Numbers | None = ..., ratios: _Numbers | None = ..., flip: bool = ...,
    clip: bool = ..., step: _Numbers | None = ..., offset: float = ..., variances: _Numbers = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """SSD's anchors for each cell of a map, as (xmin, ymin, xmax, ymax) in fractions of the
    image."""

def detection_post_process(offsets: Any, scores: Any, anchors: Any, /, *, max_detections: int = ...,
    scales: _Numbers = ..., score_threshold: float = ..., iou_threshold: float = ...,
    mode: str = ..., detections_per_class: int = ..., max_classes_per_detection: int = ...,
    background: bool = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Decodes offsets against anchors, both [n, 4] as (y, x, h, w), and suppresses by scores [n,
    classes] after a background column; results are filled up with zeros."""

def heatmap_to_coords(x: Any, /, *, coord_h: float | None = ..., coord_w: float | None = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The first maximum of each plane of [N, C, H, W] as (x, y, value), in pixels or scaled to
    coord_w by coord_h."""

def rfft(x: Any, /, *, fft_length: int | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The Fourier transform of the last axis, cut or filled to fft_length, as [..., bins, 2]."""

def real(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The real parts of complex numbers, or of pairs along the last axis."""

def imag(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The imaginary parts, as in real."""

def audio_spectrogram(samples: Any, /, *, window_size: int, stride: int, squared: bool = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """The magnitudes of the spectra of Hann-windowed frames, from [samples, channels] to [channels,
    frames, bins]."""

def mfcc(spectrogram: Any, /, *, sample_rate: float, low_hertz: float = ...,
    high_hertz: float = ..., filters: int = ..., coefficients: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The mel-frequency cepstral coefficients of a squared spectrogram."""

def text_normalize(sentences: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Lower case, with contractions spelled out and punctuation tidied, cut to 300 bytes and set
    between marks for start and end."""

def skip_gram(sentence: Any, /, *, ngram_size: int, max_skip_size: int = ...,
    include_shorter: bool = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Every in-order choice of ngram_size words, with at most max_skip_size between neighbours."""

def text_features(grams: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """For each n-gram, its FarmHash fingerprint modulo a million and its number of words."""

def text_predict(ids: Any, keys: Any, labels: Any, weights: Any, /, *, output_num: int,
    weight_threshold: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The labels with the most weight in the rows of the rising keys that the ids find; unused
    slots have the label -1."""

def lsh_projection(salts: Any, features: Any, weights: Any = ..., /, *, mode: str = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """A bit for each salt, from the weighted hashes of the features; the sparse mode packs each row
    of bits into a number."""

def hashtable_lookup(queries: Any, keys: Any, values: Any, /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The value of each query among rising keys; a miss gives zeros or an empty string."""

def random_normal(shape_tensor: Any = ..., /, *, shape: _Integers | None = ...,
    dtype: DTypeLike = ..., keys: _Integers | None = ..., mean: float = ..., deviation: float = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Normal samples; two keys make every run draw the same ones."""

def random_uniform(shape_tensor: Any = ..., /, *, shape: _Integers | None = ...,
    dtype: DTypeLike = ..., keys: _Integers | None = ..., low: float = ..., high: float = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Uniform samples from low up to, and without, high."""

def random_shuffle(x: Any, /, *, keys: _Integers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The slices of the first axis, in a random order."""

def multinomial(logits: Any, /, *, num_samples: int = ..., keys: _Integers | None = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Classes drawn with replacement by each row of unnormalized log-probabilities."""

def random_fill(shape_tensor: Any = ..., /, *, kind: str = ..., shape: _Integers | None = ...,
    dtype: DTypeLike = ..., keys: _Integers | None = ..., low: float = ..., high: float = ...,
    mean: float = ..., deviation: float = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Initial weights; integers include both bounds, Xavier's have the variance 1 / fan_in and
    MSRA's 2 / fan_out."""

def if_(condition: Any, /, *inputs: Any, then_branch: Callable[..., Any],
    else_branch: Callable[..., Any], out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Runs one of two subgraphs on the inputs."""

def while_loop(*values: Any, condition: Callable[..., Any], body: Callable[..., Any],
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Replaces the values by the results of the body for as long as the condition on them is
    true."""

def switch(condition: Any, /, *values: Any, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Gives n values as the first n of 2n outputs if true, and else as the last; what uses the
    others does not run."""

def merge(*values: Any, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Whichever of two groups of n values has been produced."""

def partial(*inputs: Any, body: Callable[..., Any], out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Runs a subgraph on the inputs."""

def depend(x: Any, earlier: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """x, once the other input has been computed."""

def control_depend(*values: Any, sources: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The values after the first few, the sources, once those have been computed; whatever uses an
    output waits for them."""

def assert_(condition: Any, /, *shown: Any, summarize: int = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Fails the run if the condition is false, showing the first elements of the other inputs; use
    the output, as with depend."""

def reverse_sequence(x: Any, lengths: Any, /, *, sequence_axis: int = ..., batch_axis: int = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Reverses the first lengths[b] elements of each sequence b."""

def splice(x: Any, indices: Any = ..., /, *, context: _Integers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """From [B, T, D], joins the frames at the context's offsets from each frame that has them all,
    or those that each row of the indices lists."""

def tensor_list_from_tensor(x: Any, /, *, element_shape: _Integers | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """A list of the slices of the first axis; -1 in an element shape matches any extent."""

def tensor_list_reserve(*, length: int, element_shape: _Integers | None = ...,
    dtype: DTypeLike = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """A list of unset entries."""

def tensor_list_get_item(list: Any, index: Any, /, *, element_shape: _Integers | None = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """An entry; an unset one reads as zeros."""

def tensor_list_set_item(list: Any, index: Any, item: Any, /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The list with one entry replaced; index 0 of an empty list makes the entry."""

def tensor_list_stack(list: Any, /, *, element_shape: _Integers | None = ..., length: int = ...,
    dtype: DTypeLike = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The entries along a new first axis, unset ones as zeros; dtype is that of an empty list."""

def quantize(x: Any, scale: Any, zero_point: Any = ..., /, *, axis: int = ...,
    dtype: DTypeLike | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """round(x / scale) + zero_point, saturated, with parameters for all or along the axis; the type
    is dtype, that of the zero point, or uint8."""

def dequantize(x: Any, scale: Any, zero_point: Any = ..., /, *, axis: int = ...,
    dtype: DTypeLike | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """(x - zero_point) * scale, in dtype or the type of the scale."""

def quantized_cast(x: Any, /, *, dtype: DTypeLike, input_scale: _Numbers | None = ...,
    input_zero_point: _Integers = ..., output_scale: float | None = ...,
    output_zero_point: int = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """Converts to dtype through the real value; each integer side needs its scale."""

def fake_quantize(x: Any, low: Any, high: Any, /, *, num_bits: int = ..., narrow_range: bool = ...,
    axis: int = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Snaps floats to 2^num_bits levels from low to high, shifted so that 0 is one; a narrow range
    has one level fewer."""

def softmax_cross_entropy(logits: Any, targets: Any, /, *, reduction: str = ...,
    label_smoothing: float = ..., scale: float = ..., with_gradient: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """-scale * sum(targets * log_softmax(logits)) over the last axis; smoothing gives that share of
    the targets to all classes evenly."""

def sparse_softmax_cross_entropy(logits: Any, labels: Any, /, *, reduction: str = ...,
    label_smoothing: float = ..., scale: float = ..., gradient: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """softmax_cross_entropy for class numbers, or its gradient."""

def sigmoid_cross_entropy(logits: Any, targets: Any, /, *, out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """The cross-entropy of sigmoid(logits), element by element."""

def binary_cross_entropy(p: Any, targets: Any, weights: Any = ..., /, *, reduction: str = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """-weights * (targets * ln(p) + (1 - targets) * ln(1 - p)), with 1e-12 added inside each
    logarithm."""

def smooth_l1_loss(prediction: Any, target: Any, /, *, beta: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """d^2 / (2 * beta) where the distance d is below beta, and d - beta / 2 elsewhere."""

def l2_loss(x: Any, /, *, out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Half the sum of the squares."""

def ssd_negative_loss(loss: Any, labels: Any, /, *, background: float = ..., minuend: float = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """A mask of 1 where the label is above the background's, and loss * (minuend - mask)."""

def vjp(cotangent: Any, /, *inputs: Any, function: Callable[..., Any],
    variables: _Integers | None = ..., out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The gradient of sum(function(inputs) * cotangent) for each input, or for those at the places
    in variables; zeros for one that is not floats."""

def sgd(weights: Any, gradient: Any, velocity: Any = ..., /, *, lr: float, nesterov: bool = ...,
    momentum: float = ..., dampening: float = ..., weight_decay: float = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """A step of PyTorch's SGD; the first one has no velocity."""

def momentum(weights: Any, gradient: Any, velocity: Any, loss_scale: Any = ..., /, *, lr: float,
    nesterov: bool = ..., momentum: float = ..., with_half: bool = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """velocity = momentum * velocity + gradient / loss_scale, and weights -= lr * velocity; half is
    the new weights as float16."""

def adam(weights: Any, gradient: Any, mean: Any, squares: Any, beta1_power: Any, beta2_power: Any,
    /, *, lr: float, nesterov: bool = ..., beta1: float = ..., beta2: float = ...,
    epsilon: float = ..., out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """A step of TensorFlow's Adam, given each beta to the power of the step's number."""

def assign(variable: Any, value: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """The value, which has the variable's type and shape; out=variable stores it."""

def assign_add(variable: Any, value: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """variable + value, likewise."""

def assign_sub(variable: Any, value: Any, /, *, out: Any = ..., accumulate: _Factors | None = ...,
    name: str | None = ..., device: str | None = ...) -> Any:
    """variable - value, likewise."""

def to_channel_blocks(x: Any, /, *, layout: str = ..., block: int | None = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """[N, C1, H, W, C0], with C1 = ceil(C / C0) and zeros after the last channel. C0 is `block`: by
    default 16, or 32 for 8-bit types. First layers take 4."""

def from_channel_blocks(blocks: Any, /, *, channels: int, layout: str = ..., out: Any = ...,
    accumulate: _Factors | None = ..., name: str | None = ..., device: str | None = ...) -> Any:
    """Undoes `to_channel_blocks`."""

def to_weight_tiles(x: Any, /, *, layout: str = ..., block: int | None = ..., groups: int = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """K filters as [C1 * H * W, ceil(K / 16), 16, C0], with C0 and C1 as in `to_channel_blocks`.
    The fewest groups that fill whole tiles share one block-diagonal bank, and banks follow each
    other along the first axis."""

def from_weight_tiles(tiles: Any, /, *, shape: _Integers, layout: str = ..., groups: int = ...,
    out: Any = ..., accumulate: _Factors | None = ..., name: str | None = ...,
    device: str | None = ...) -> Any:
    """Undoes `to_weight_tiles`, for weights of that shape."""
