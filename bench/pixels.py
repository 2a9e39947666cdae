"""Races preprocessing, alone and with a model, against OpenCV with ONNX Runtime."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import foveal
from bench import zoo
from bench.results import Measure, Reading, Results
from bench.timing import Call, median_times
from examples import detect
from tools import photos
from tools.reference import open_session

Array = NDArray[Any]

# OpenCV takes NV12 only with even sides.
FRAME_SIZES = {"small": (242, 322), "1080p": (1080, 1920), "4K": (2160, 3840)}
TURN_SECONDS = 0.02
# Long enough for ONNX Runtime's threads to stop spinning.
PAUSE_SECONDS = 0.05


@dataclass
class Race:
    name: str
    ours: Call
    theirs: Sequence[Call]  # Ways to write it, of which the fastest counts.
    tolerance: float


def mosaic(height: int, width: int) -> Array:
    """BGR photos side by side at their own size, so that it has as much detail as a camera's."""
    tiles = [
        foveal.read_image(photos.photo_path(name))[:300, :400, ::-1] for name in photos.VARIED[:5]
    ]
    rows = [np.hstack(tiles[i:] + tiles[:i]) for i in range(len(tiles))]
    return np.ascontiguousarray(np.tile(np.vstack(rows), (3, 3, 1))[:height, :width])


def nv12_frame(bgr: Array) -> Array:
    height, width = bgr.shape[:2]
    i420 = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    chroma = i420[height:].reshape(2, -1).T.reshape(-1, width)
    return np.vstack([i420[:height], chroma])


def planes_of(image: Array, gains: Sequence[float], shifts: Sequence[float] = (0, 0, 0)) -> Array:
    """What blobFromImage gives, in what is often less time."""
    batch = np.empty((1, 3, *image.shape[:2]), np.float32)
    for plane, out, gain, shift in zip(cv2.split(image), batch[0], gains, shifts, strict=True):
        cv2.addWeighted(plane, gain, plane, 0, shift, out, cv2.CV_32F)
    return batch


TO_BATCH: Sequence[Callable[[Array], Array]] = (
    lambda image: cv2.dnn.blobFromImage(image, 1 / 255),
    lambda image: planes_of(image, [1 / 255] * 3),
)


def letterboxes() -> Iterator[Race]:
    pre = foveal.Preprocess(format="nv12", size=(640, 640), fit="letterbox", fill=114, std=255)

    def opencv(frame: Array, to_batch: Callable[[Array], Array]) -> Array:
        rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
        height = round(rgb.shape[0] * 640 / rgb.shape[1])
        margins = (640 - height) // 2, (641 - height) // 2, 0, 0
        small = cv2.resize(rgb, (640, height))
        return to_batch(cv2.copyMakeBorder(small, *margins, cv2.BORDER_CONSTANT, value=[114] * 3))

    for name, size in FRAME_SIZES.items():
        frame = nv12_frame(mosaic(*size))
        theirs = [partial(opencv, frame, to_batch) for to_batch in TO_BATCH]
        yield Race(
            f"NV12 to a 640 x 640 letterbox ({name})", partial(pre, frame), theirs, 1.5 / 255
        )


def detection(threads: int) -> Race:
    path, size = zoo.model_path("fastestdet"), (352, 352)
    cat = foveal.read_image(photos.photo_path(photos.CAT))[..., ::-1]
    frame = nv12_frame(cv2.resize(cat, (1920, 1080)))
    pre = foveal.Preprocess(format="nv12", size=size, to="bgr", std=255)
    model, session = foveal.load(path, threads=threads, preprocess=pre), open_session(path, threads)
    name = model.inputs[0].name

    def ours() -> Array:
        (cells,) = model.run({name: frame}).values()
        boxes, scores, classes = detect.decode(cells[0], size, 0.65)
        return pre.map_boxes(boxes[detect.suppress(boxes, scores, classes)], frame)

    def theirs(to_batch: Callable[[Array], Array]) -> Array:
        batch = to_batch(cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_NV12), size))
        boxes, scores, classes = detect.decode(session.run(None, {name: batch})[0][0], size, 0.65)
        sized: Any = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        kept = np.asarray(cv2.dnn.NMSBoxesBatched(sized, list(scores), list(classes), 0, 0.45))
        found: Array = boxes[kept].clip(0, 352) * ([1920 / 352, 1080 / 352] * 2)
        return found

    return Race("1080p NV12 to FastestDet's boxes", ours, [partial(theirs, b) for b in TO_BATCH], 8)


def classifications(threads: int) -> Iterator[Race]:
    path, mean, std = zoo.model_path("resnet18"), photos.IMAGENET_MEAN, photos.IMAGENET_STD
    # A cat to recognise, with the fine detail that makes a camera's file as large as it is.
    cat = foveal.read_image(photos.photo_path(photos.CAT))[..., ::-1]
    detail = mosaic(3000, 4000)
    edges = cv2.subtract(detail, cv2.blur(detail, (5, 5)), dtype=cv2.CV_16S)
    jpeg = cv2.imencode(".jpg", cv2.add(cv2.resize(cat, (4000, 3000)), edges, dtype=cv2.CV_8U))[1]
    content = jpeg.tobytes()
    pre = foveal.Preprocess(size=224, fit="crop", mean=mean, std=std)
    model, session = foveal.load(path, threads=threads, preprocess=pre), open_session(path, threads)
    name = model.inputs[0].name

    def ours(min_size: int | None) -> Any:
        (scores,) = model.run({name: foveal.read_image(content, min_size=min_size)}).values()
        return scores.argmax()

    def theirs(flags: int) -> Any:
        photo: Any = cv2.imdecode(jpeg, flags | cv2.IMREAD_COLOR_RGB)
        left = (photo.shape[1] - len(photo)) // 2
        small = cv2.resize(
            photo[:, left : left + len(photo)], (224, 224), None, 0, 0, cv2.INTER_AREA
        )
        batch = planes_of(small, [1 / s for s in std], list(-np.divide(mean, std)))
        return session.run(None, {name: batch})[0].argmax()

    whole, reduced = partial(theirs, 0), partial(theirs, cv2.IMREAD_REDUCED_GRAYSCALE_8)
    title = "12 MP JPEG to ResNet-18's class"
    yield Race(f"{title}, only Foveal decodes reduced", partial(ours, 224), [whole], 0)
    yield Race(f"{title}, both decode reduced", partial(ours, 224), [reduced], 0)
    yield Race(f"{title}, both decode whole", partial(ours, None), [whole], 0)


def _readings(measure: Measure, race: Race, threads: int) -> Iterator[Reading]:
    calls = [race.ours, *race.theirs]
    ours, *others = (np.asarray(call(), np.float64) for call in calls)
    problem = None
    if any(x.shape != ours.shape or np.abs(x - ours).max() > race.tolerance for x in others):
        problem = "it differs from OpenCV's"
    own, *theirs = median_times(calls, PAUSE_SECONDS * (threads > 1), TURN_SECONDS)
    yield Reading(measure, race.name, "foveal", threads, None if problem else own, problem)
    yield Reading(measure, race.name, "opencv", threads, min(theirs))


def race_pixels(results: Results, counts: Sequence[int]) -> None:
    models, before = zoo.prepare(["fastestdet", "resnet18"]), foveal.threads()
    for threads in counts:
        print(f"pixels: threads={threads}", file=sys.stderr)
        foveal.set_threads(threads)
        cv2.setNumThreads(threads)
        for race in letterboxes():
            results.readings += _readings(Measure.PREPROCESSING, race, threads)
        whole_jobs = [detection(threads)] if "fastestdet" in models else []
        for race in (*whole_jobs, *classifications(threads)):
            results.readings += _readings(Measure.PIXELS_TO_ANSWERS, race, threads)
    foveal.set_threads(before)
