"""Races the image operators, alone and in chains, against OpenCV."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

import foveal
from bench.results import Measure, Reading, Results
from bench.timing import Call, median_times
from foveal import ops

SIZES = {"small": (243, 321), "1080p": (1080, 1920), "4K": (2160, 3840)}
TURN_SECONDS = 0.004
# Long enough for the threads of the engine before to stop spinning.
PAUSE_SECONDS = 0.002


@dataclass
class Frames:
    """Noise: the times hardly depend on the picture."""

    height: int
    width: int

    def __post_init__(self) -> None:
        random = np.random.default_rng(0)

        def pixels(shape: tuple[int, ...]) -> Any:
            return random.integers(0, 256, shape, np.uint8)

        self.a, self.b = (pixels((self.height, self.width, 3)) for _ in range(2))
        self.grey = pixels((self.height, self.width))
        self.rgba = np.dstack([self.a, self.grey])
        self.floats = self.grey.astype(np.float32)
        self.nv12 = pixels((self.height // 2 * 3, self.width // 2 * 2))
        self.turn = cv2.getRotationMatrix2D((self.width / 2, self.height / 2), 15, 1.1)
        self.tilt = np.vstack([self.turn, [0.1 / self.width, 0.1 / self.height, 1]])


def _resizes(f: Frames) -> Iterator[tuple[str, Call, Call]]:
    for name, image, scale, mode, code in (
        ("bilinear to 2/3", f.a, 2 / 3, "bilinear", cv2.INTER_LINEAR),
        ("bilinear to 1/5", f.a, 1 / 5, "bilinear", cv2.INTER_LINEAR),
        ("bilinear to 5/4", f.a, 5 / 4, "bilinear", cv2.INTER_LINEAR),
        ("bilinear to 2/3, float32", f.floats, 2 / 3, "bilinear", cv2.INTER_LINEAR),
        ("nearest to 2/3", f.a, 2 / 3, "nearest", cv2.INTER_NEAREST),
        ("bicubic to 2/3", f.a, 2 / 3, "bicubic", cv2.INTER_CUBIC),
        ("area to 1/2", f.a, 1 / 2, "area", cv2.INTER_AREA),
        ("area to 2/7", f.a, 2 / 7, "area", cv2.INTER_AREA),
    ):
        size = (int(f.height * scale), int(f.width * scale))
        yield (
            f"resize {name}",
            partial(ops.resize, image, size=size, mode=mode),
            partial(cv2.resize, image, size[::-1], interpolation=code),
        )


def _colours(f: Frames) -> Iterator[tuple[str, Call, Call]]:
    for image, src, dst, code in (
        (f.nv12, "nv12", "rgb", cv2.COLOR_YUV2RGB_NV12),
        (f.a, "bgr", "rgb", cv2.COLOR_BGR2RGB),
        (f.a, "rgb", "grey", cv2.COLOR_RGB2GRAY),
    ):
        yield (
            f"cvt_color {src} to {dst}",
            partial(ops.cvt_color, image, src=src, dst=dst),
            partial(cv2.cvtColor, image, code),
        )


def _filters(f: Frames) -> Iterator[tuple[str, Call, Call]]:
    for name, image, size in (("", f.a, 5), ("", f.a, 15), (", float32", f.floats, 3)):
        square = (size, size)
        peers: dict[str, Call] = {
            "erode": partial(cv2.erode, image, np.ones(square, np.uint8)),
            "box_blur": partial(cv2.blur, image, square),
            "gaussian_blur": partial(cv2.GaussianBlur, image, square, 0),
        }
        for operator, peer in peers.items():
            ours = partial(getattr(ops, operator), image, size=size)
            yield f"{operator} {size} x {size}{name}", ours, peer


def operators(f: Frames) -> Iterator[tuple[str, Call, Call]]:
    """A name, Foveal's call and OpenCV's. Images are RGB bytes unless the name says otherwise."""
    a, b, size = f.a, f.b, (f.width, f.height)
    yield "add", lambda: ops.add(a, b), lambda: cv2.add(a, b)
    yield "abs_diff", lambda: ops.abs_diff(a, b), lambda: cv2.absdiff(a, b)
    yield "mul", lambda: ops.mul(a, b, scale=1 / 255), lambda: cv2.multiply(a, b, scale=1 / 255)
    yield (
        "add_weighted",
        lambda: ops.add_weighted(a, b, alpha=0.3, beta=0.7),
        lambda: cv2.addWeighted(a, 0.3, b, 0.7, 0),
    )
    yield "bitwise_and", lambda: ops.bitwise_and(a, b), lambda: cv2.bitwise_and(a, b)
    yield (
        "compare",
        lambda: ops.compare(a, b, relation="less", mask=True),
        lambda: cv2.compare(a, b, cv2.CMP_LT),
    )
    yield (
        "threshold",
        lambda: ops.threshold(a, thresh=25),
        lambda: cv2.threshold(a, 25, 255, cv2.THRESH_BINARY)[1],
    )
    yield "reduce_mean", lambda: ops.reduce_mean(a, axes=(0, 1)), lambda: cv2.mean(a)[:3]
    yield (
        "min_max_loc, grey",
        lambda: ops.min_max_loc(f.grey)[:2],
        lambda: cv2.minMaxLoc(f.grey)[:2],
    )
    yield "flip", lambda: ops.flip(a, axes=1), lambda: cv2.flip(a, 1)
    for name, image in (("rotate", a), ("rotate, grey", f.grey)):
        ours = partial(ops.rotate, image, degrees=90)
        yield name, ours, partial(cv2.rotate, image, cv2.ROTATE_90_CLOCKWISE)
    element = np.ones((3, 3), np.uint8)
    yield "dilate 3 x 3, grey", lambda: ops.dilate(f.grey), lambda: cv2.dilate(f.grey, element)
    yield "warp_affine", lambda: ops.warp_affine(a, f.turn), lambda: cv2.warpAffine(a, f.turn, size)
    yield (
        "warp_perspective",
        lambda: ops.warp_perspective(a, f.tilt),
        lambda: cv2.warpPerspective(a, f.tilt, size),
    )
    yield (
        "premultiply_alpha",
        lambda: ops.premultiply_alpha(a, f.grey),
        lambda: cv2.cvtColor(f.rgba, cv2.COLOR_RGBA2mRGBA)[..., :3],
    )
    yield from _resizes(f)
    yield from _colours(f)
    yield from _filters(f)


def chains(f: Frames) -> Iterator[tuple[str, Call, Call]]:
    element = np.ones((5, 5), np.uint8)

    @foveal.fuse
    def motion(a: Any, b: Any) -> Any:
        return ops.erode(ops.threshold(ops.abs_diff(a, b), thresh=25), size=5)

    def opencv_motion() -> Any:
        moved = cv2.threshold(cv2.absdiff(f.a, f.b), 25, 255, cv2.THRESH_BINARY)[1]
        return cv2.erode(moved, element)

    def opencv_blend() -> Any:
        alpha = cv2.cvtColor(f.grey, cv2.COLOR_GRAY2RGB)
        front = cv2.multiply(f.a, alpha, scale=1 / 255)
        return cv2.add(front, cv2.multiply(f.b, cv2.bitwise_not(alpha), scale=1 / 255))

    yield "difference, threshold, erode", partial(motion, f.a, f.b), opencv_motion
    yield "alpha blending", partial(ops.alpha_blend, f.a, f.grey, f.b), opencv_blend


def _race(measure: Measure, name: str, calls: dict[str, Call], threads: int) -> Iterator[Reading]:
    ours, theirs = (np.asarray(call(), np.float32) for call in calls.values())
    if ours.shape != theirs.shape or np.abs(ours - theirs).max() > 1:
        yield Reading(measure, name, "foveal", threads, problem="it differs by over a grey level")
        del calls["foveal"]
    times = median_times(calls.values(), PAUSE_SECONDS * (threads > 1), TURN_SECONDS)
    for engine, seconds in zip(calls, times, strict=True):
        yield Reading(measure, name, engine, threads, seconds)


def race_images(
    results: Results, counts: Sequence[int], sizes: Sequence[str] = tuple(SIZES)
) -> None:
    before = foveal.threads()
    for size in sizes:
        print(f"images: {size}", file=sys.stderr)
        frames = Frames(*SIZES[size])
        for threads in counts:
            foveal.set_threads(threads)
            cv2.setNumThreads(threads)
            for measure, races in (
                (Measure.IMAGE_OPERATOR, operators),
                (Measure.IMAGE_CHAIN, chains),
            ):
                for name, ours, theirs in races(frames):
                    calls = {"foveal": ours, "opencv": theirs}
                    results.readings += _race(measure, f"{name} ({size})", calls, threads)
    foveal.set_threads(before)
