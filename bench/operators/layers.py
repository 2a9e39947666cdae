"""The races of the layers of networks, and of the operators on images, boxes and sound."""

import functools
import math
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor
from torch.nn import functional

from bench.operators.inputs import (
    FILTERS,
    IDS,
    IMAGE,
    MAPS,
    PER_CHANNEL,
    ROW,
    SHARES,
    Array,
    Input,
    X,
    boxes,
    channels,
    fixed,
    maps,
    normal,
    square,
    uniform,
)
from bench.operators.race import Race

WEIGHTS = normal(square, lambda side: side**-0.5)
TURN = [[0.9, 0.2, -1], [-0.2, 0.9, 3], [1e-4, 0, 1]]
POOL = {"size": 3, "stride": 2}
LAST = normal(lambda side: (1, *maps(side)[2:], channels(side)))
FEW_MAPS = normal(lambda side: maps(side // 4))
FEW_FILTERS = normal(lambda side: (*[channels(side // 4)] * 2, 3, 3))


def recurrent(gates: int) -> list[Input]:
    """Sixteen steps of eight sequences, with a quarter of the side as units."""
    weights = normal(lambda side: (1, gates * side // 4, side // 4), lambda side: side**-0.5)
    return [normal(lambda side: (16, 8, side // 4)), weights, weights]


@functools.cache
def in_torch_order(weights: Tensor) -> Tensor:
    i, o, f, g = weights[0].chunk(4)
    return torch.cat([i, f, g, o])


def lstm(x: Tensor, w: Tensor, r: Tensor) -> Any:
    zeros = torch.zeros(1, *x.shape[1:])
    weights = [in_torch_order(w), in_torch_order(r)]
    return torch.lstm(x, (zeros, zeros), weights, False, 1, 0.0, False, False, False)[0][:, None]


def gru(x: Tensor, w: Tensor, r: Tensor) -> Tensor:
    """PyTorch's own resets after the product."""
    units = x.shape[2]
    states = [torch.zeros(x.shape[1:])]
    for step in x @ w[0].T:
        h = states[-1]
        update, reset = step[:, : 2 * units].addmm(h, r[0, : 2 * units].T).sigmoid_().chunk(2, 1)
        states.append(
            step[:, 2 * units :].addmm(reset * h, r[0, 2 * units :].T).tanh_().lerp_(h, update)
        )
    return torch.stack(states[1:])[:, None]


def adder_conv(x: Tensor, weights: Tensor) -> Tensor:
    distances = torch.cdist(weights.flatten(1), functional.unfold(x, 3, padding=1)[0].T, 1)
    return -distances.view(x.shape)


def winners(side: int, random: np.random.Generator) -> Array:
    extent = maps(side)[2]
    rows, columns = 2 * np.indices((extent, extent))[:, None, None] + random.integers(
        0, 2, (2, *maps(side))
    )
    return np.asarray(rows * 2 * extent + columns)


def centred(x: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(x, (2, 3), correction=0, keepdim=True)
    return (x - mean).div_(deviation + 1e-9)


def few_boxes(side: int, random: np.random.Generator) -> Array:
    return boxes(side // 8, random)


def regions(side: int, random: np.random.Generator) -> Array:
    return np.pad(few_boxes(side, random) * maps(side)[2], ((0, 0), (1, 0)))


def crop_and_resize(images: Tensor, corners: Tensor, _: Tensor) -> Tensor:
    ys, xs = (
        corners[:, i, None].lerp(corners[:, i + 2, None], torch.linspace(0, 1, 14)) * 2 - 1
        for i in (0, 1)
    )
    grid = torch.stack(torch.broadcast_tensors(xs[:, None], ys[:, :, None]), -1).view(1, -1, 14, 2)
    crops = functional.grid_sample(images.permute(0, 3, 1, 2), grid, align_corners=True)
    return crops[0].permute(1, 2, 0).unflatten(0, (-1, 14)).contiguous()


def folded(combine: np.ufunc, image: Array, border: Any) -> Array:
    """Over 3 x 3 pixels."""
    x = np.pad(image, [(1, 1), (1, 1), (0, 0)][: image.ndim], border)
    x = combine(combine(x[:-2], x[1:-1]), x[2:])
    return np.asarray(combine(combine(x[:, :-2], x[:, 1:-1]), x[:, 2:]))


def binomial(image: Array) -> Array:
    x = np.pad(image, 1, "reflect")
    x = x[:-2] + 2 * x[1:-1] + x[2:]
    return np.asarray((x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]) / 16)


def warped(image: Tensor, matrix: Tensor) -> Tensor:
    steps = torch.arange(float(len(image)))
    places = steps[:, None] * matrix[:, 0] + (steps[:, None, None] * matrix[:, 1] + matrix[:, 2])
    if len(matrix) == 3:
        places = places[..., :2] / places[..., 2:]
    grid = places.mul_(2 / (len(image) - 1)).sub_(1)
    return functional.grid_sample(image[None, None], grid[None], align_corners=True)[0, 0]


def prior_box(side: int) -> tuple[Array, Array]:
    centres = (np.indices((side // 4,) * 2, np.float32)[::-1].reshape(2, -1).T + 0.5) / (side // 4)
    halves = np.array([[1, 1], [2, 0.5], [0.5, 2]], np.float32) * 0.05
    corners = (np.tile(centres, 2)[:, None] + np.hstack([-halves, halves])).reshape(-1, 4)
    return corners, np.tile(np.array([0.1, 0.1, 0.2, 0.2], np.float32), (len(corners), 1))


def post_process(offsets: Tensor, scores: Tensor, anchors: Tensor) -> Tensor:
    centres = anchors[:, :2].addcmul(offsets[:, :2], anchors[:, 2:], value=0.1)
    halves = (offsets[:, 2:] / 5).exp_() * anchors[:, 2:] / 2
    corners = torch.cat([centres - halves, centres + halves], 1)
    return corners[torchvision.ops.nms(corners, scores[:, 1:].amax(1), 0.5)[:2]]


def peaks(x: Array) -> Array:
    planes = x.reshape(*x.shape[:2], -1)
    at = planes.argmax(2, keepdims=True)
    return np.concatenate([at % x.shape[3], at // x.shape[3], np.take_along_axis(planes, at, 2)], 2)


def spectrogram(samples: Tensor) -> Tensor:
    size = math.isqrt(len(samples))
    return torch.fft.rfft(samples.T.unfold(1, size, size // 2) * torch.hann_window(size)).abs()


@functools.cache
def mel_matrices(bins: int) -> tuple[Tensor, Tensor]:
    step = 8000 / (bins - 1)
    low, high = math.log1p(20 / 700), math.log1p(4000 / 700)
    places = ((torch.arange(bins) * step / 700).log1p() - low) / (high - low) * 41
    filters = (1 - (places[:, None] - torch.arange(1, 41)).abs()).relu()
    filters[: int(1.5 + 20 / step)] = 0
    return filters, (
        math.pi / 40 * torch.outer(torch.arange(40) + 0.5, torch.arange(13))
    ).cos() * math.sqrt(2 / 40)


def mfcc(power: Tensor) -> Tensor:
    filters, cosines = mel_matrices(power.shape[1])
    return (power.sqrt() @ filters).clamp_(min=1e-12).log_() @ cosines


RACES = {
    "conv": Race(
        [MAPS, FILTERS, PER_CHANNEL], None, lambda *x: functional.conv2d(*x, padding=1), {"pads": 1}
    ),
    "conv_transpose": Race(
        [FEW_MAPS, FEW_FILTERS],
        None,
        lambda *x: functional.conv_transpose2d(*x, stride=2),
        {"stride": 2},
    ),
    "adder_conv": Race([FEW_MAPS, FEW_FILTERS], None, adder_conv, {"pads": 1}),
    "linear": Race(
        [normal(lambda side: (side // 4, side)), WEIGHTS, ROW],
        lambda x, w, b: x @ w.T + b,
        functional.linear,
    ),
    "matmul": Race([X, WEIGHTS], np.matmul, torch.matmul),
    "max_pool": Race([MAPS], None, lambda x: functional.max_pool2d(x, 3, 2), POOL),
    "avg_pool": Race([MAPS], None, lambda x: functional.avg_pool2d(x, 3, 2), POOL),
    "l2_pool": Race([MAPS], None, lambda x: functional.lp_pool2d(x, 2, 3, 2), POOL),
    "max_pool_with_argmax": Race(
        [MAPS], None, lambda x: functional.max_pool2d(x, 3, 2, return_indices=True), POOL
    ),
    "max_unpool": Race([MAPS, winners], None, lambda *x: functional.max_unpool2d(*x, 2)),
    "spatial_pyramid_pool": Race(
        [MAPS],
        None,
        lambda x: torch.cat(
            [functional.max_pool2d(x, x.shape[2] // n).flatten(1) for n in (1, 2, 4)], 1
        ),
        {"levels": 3},
    ),
    "batch_norm": Race([MAPS, *[PER_CHANNEL] * 4], None, functional.batch_norm),
    "batch_norm_training": Race(
        [MAPS, *[PER_CHANNEL] * 4],
        None,
        lambda x, mean, variance, *rest: functional.batch_norm(
            x, mean.clone(), variance.clone(), *rest, training=True
        ),
    ),
    "instance_norm": Race(
        [MAPS, PER_CHANNEL, PER_CHANNEL],
        None,
        lambda x, *rest: functional.instance_norm(x, None, None, *rest),
    ),
    "layer_norm": Race(
        [X, ROW, ROW], None, lambda x, *rest: functional.layer_norm(x, x.shape[1:], *rest)
    ),
    "mean_variance_norm": Race([MAPS], None, centred),
    "local_response_norm": Race(
        [MAPS],
        None,
        lambda x: functional.local_response_norm(x, 5, 5, 0.75),
        {"depth_radius": 2, "beta": 0.75},
    ),
    "l2_normalize": Race([X], None, functional.normalize, {"axes": 1}),
    "softmax": Race([X], None, lambda x: x.softmax(1)),
    "log_softmax": Race([X], None, lambda x: x.log_softmax(1)),
    "grouped_softmax": Race(
        [X],
        None,
        lambda x: functional.pad(x.view(-1, 8)[:, :6].softmax(1), (0, 2)).view(x.shape),
        {"num_classes": 6, "num_pad": 2},
    ),
    "softmax_cross_entropy": Race([X, SHARES], None, functional.cross_entropy),
    "sparse_softmax_cross_entropy": Race([X, IDS], None, functional.cross_entropy),
    "lstm": Race(recurrent(4), None, lstm),
    "gru": Race(recurrent(3), None, gru),
    "resize": Race(
        [IMAGE],
        None,
        lambda x: functional.interpolate(
            x[None].permute(0, 3, 1, 2), len(x) * 3 // 4, mode="bilinear"
        )[0].permute(1, 2, 0),
        {"size": lambda side: side * 3 // 4},
        tolerance=1,
    ),
    "interp": Race(
        [MAPS],
        None,
        lambda x: functional.interpolate(
            x, 2 * x.shape[2] - 1, mode="bilinear", align_corners=True
        ),
        {"zoom": 2},
    ),
    "crop_and_resize": Race(
        [LAST, few_boxes, lambda side, _: np.zeros(side // 8, np.int64)],
        None,
        crop_and_resize,
        {"size": 14},
    ),
    "extract_image_patches": Race(
        [LAST],
        None,
        lambda x: x.unfold(1, 3, 2).unfold(2, 3, 2).permute(0, 1, 2, 4, 5, 3).flatten(3),
        POOL,
    ),
    "erode": Race([IMAGE], lambda x: folded(np.minimum, x, "edge"), None),
    "dilate": Race([IMAGE], lambda x: folded(np.maximum, x, "edge"), None),
    "box_blur": Race([X], lambda x: folded(np.add, x, "reflect") / 9, None),
    "gaussian_blur": Race([X], binomial, None, {"size": 3}),
    "warp_affine": Race([X, fixed(TURN[:2])], None, warped, {"inverse": True}, tolerance=0.01),
    "warp_perspective": Race([X, fixed(TURN)], None, warped, {"inverse": True}, tolerance=0.01),
    "cvt_color": Race(
        [IMAGE],
        lambda x: (x @ np.array([0.299, 0.587, 0.114], np.float32)).round().astype(np.uint8),
        None,
        {"dst": "grey"},
        tolerance=1,
    ),
    "nms": Race(
        [boxes, uniform(0, 1, lambda side: (side,))], None, lambda *x: torchvision.ops.nms(*x, 0.5)
    ),
    "roi_pool": Race(
        [MAPS, regions], None, lambda *x: torchvision.ops.roi_pool(*x, 4), {"size": 4}
    ),
    "prior_box": Race(
        [],
        prior_box,
        None,
        {"map_size": lambda side: side // 4, "image_size": 300, "min_sizes": 30, "ratios": 4},
    ),
    "detection_post_process": Race(
        [normal(lambda side: (side, 4)), uniform(0, 1, lambda side: (side, 8)), boxes],
        None,
        post_process,
        {"max_detections": 2},
    ),
    "heatmap_to_coords": Race([MAPS], peaks, None),
    "rfft": Race(
        [X],
        lambda x: np.fft.rfft(x)[..., None].view(np.float32),
        lambda x: torch.view_as_real(torch.fft.rfft(x)),
    ),
    "audio_spectrogram": Race(
        [normal(lambda side: (side * side, 1))],
        None,
        spectrogram,
        {"window_size": lambda side: side, "stride": lambda side: side // 2},
    ),
    "mfcc": Race(
        [uniform(0.1, 9, lambda side: (side, side + 1))], None, mfcc, {"sample_rate": 16000}
    ),
}
