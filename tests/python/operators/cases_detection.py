import itertools
import math

import numpy as np
from cases_elementwise import sigmoid
from onnx_cases import f32, i64
from operator_cases import MAPS, X, by_onnx_runtime, call, pair, refuse, sample, table

CENTRED = np.concatenate([sample(0, 2, 41, 2), 1 + sigmoid(sample(1, 2, 41, 2))], -1)
SCORES = sigmoid(sample(2, 2, 3, 41))


def corners(boxes):
    return np.concatenate(
        [boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1
    )


def nms(boxes, scores, iou_threshold=0.5, score_threshold=-1e30, max_count=1000, format="corners"):
    if scores.ndim == 1:
        return nms(
            boxes[None], scores[None, None], iou_threshold, score_threshold, max_count, format
        )[:, 2]
    limits = i64(max_count), f32(iou_threshold), f32(score_threshold)
    return by_onnx_runtime(
        "NonMaxSuppression", boxes, scores, *limits, center_point_box=int(format == "centre")
    )


table(
    "nms",
    nms,
    call(corners(CENTRED[0]), SCORES[0, 0]),
    refuse("'iou_threshold'", CENTRED, SCORES, iou_threshold=2),
    rows={0: 0, 1: 0},
    row_by_row=True,
)
table(
    "nms",
    nms,
    call(CENTRED, SCORES, iou_threshold=0.3, score_threshold=0.6, max_count=5, format="centre"),
    refuse("boxes", X, SCORES),
    row_by_row=True,
)
REGIONS = f32([0, 0, 0, 8, 6], [1, 2.6, 1.2, 5.4, 4.7], [1, 7, 5, 20, 20], [0, 3, 3, 3, 3])


def roi_pool(x, regions, size, spatial_scale=1):
    y = np.zeros((len(regions), x.shape[1], *pair(size)), x.dtype)
    for (image, *box), bins in zip(regions, y, strict=True):
        left, top, right, bottom = np.floor(np.multiply(box, spatial_scale) + 0.5).astype(int)
        spans = []
        for first, last, count in zip((top, left), (bottom, right), pair(size), strict=True):
            step = max(last - first + 1, 1) / count
            spans.append(
                [
                    slice(first + math.floor(i * step), first + math.ceil((i + 1) * step))
                    for i in range(count)
                ]
            )
        for (i, rows), (j, columns) in itertools.product(*map(enumerate, spans)):
            pixels = x[int(image), :, rows, columns]
            bins[:, i, j] = pixels.max((1, 2)) if pixels.size else 0
    return y


table(
    "roi_pool",
    roi_pool,
    call(MAPS, REGIONS, size=(2, 4)),
    call(MAPS, REGIONS, size=2, spatial_scale=0.5),
    refuse("regions", MAPS, REGIONS[:, 1:], size=2),
    rows={1: 0},
)


def prior_box(
    map_size,
    image_size,
    min_sizes,
    max_sizes=(),
    ratios=(),
    flip=True,
    clip=False,
    step=None,
    offset=0.5,
    variances=(0.1, 0.1, 0.2, 0.2),
):
    down, across = pair(step or np.divide(image_size, map_size))
    others = dict.fromkeys(r for ratio in ratios for r in (ratio, 1 / ratio)[: 1 + flip] if r != 1)
    sizes = []
    for least, most in itertools.zip_longest(min_sizes, max_sizes):
        sizes += [(least, least), *([pair(math.sqrt(least * most))] if most else [])]
        sizes += [(least * math.sqrt(r), least / math.sqrt(r)) for r in others]
    centred = [
        ((x + offset) * across, (y + offset) * down, *size)
        for y, x in np.ndindex(map_size)
        for size in sizes
    ]
    boxes = np.float32(corners(np.array(centred)) / np.tile(image_size[::-1], 2))
    return boxes.clip(0, 1) if clip else boxes, np.broadcast_to(np.float32(variances), boxes.shape)


GRID = {"map_size": (3, 5), "image_size": (60, 90)}
table(
    "prior_box",
    prior_box,
    call(**GRID, min_sizes=[20]),
    call(**GRID, min_sizes=(20, 30), max_sizes=(40, 50), ratios=(1, 2, 0.5, 3), clip=True),
    call(**GRID, min_sizes=[20], ratios=[2], flip=False, step=(8, 9), offset=0, variances=0.3),
    refuse("'ratios'", **GRID, min_sizes=20, ratios=0),
)


def detection_post_process(
    offsets,
    scores,
    anchors,
    max_detections=10,
    scales=(10, 10, 5, 5),
    score_threshold=0,
    iou_threshold=0.5,
    mode="fast",
    detections_per_class=100,
    max_classes_per_detection=1,
    background=True,
):
    t = offsets / np.float32(scales)
    boxes = corners(
        np.hstack([t[:, :2] * anchors[:, 2:] + anchors[:, :2], np.exp(t[:, 2:]) * anchors[:, 2:]])
    )
    scores = scores[:, int(background) :]

    def kept(by, most):
        return nms(boxes, by.copy(), iou_threshold, score_threshold, most) if len(boxes) else []

    room = max_detections
    if mode == "regular":
        found = [
            (box, c)
            for c, column in enumerate(scores.T)
            for box in kept(column, detections_per_class)
        ]
        found = sorted(found, key=lambda place: -scores[place])[:room]
    else:
        labels = np.argsort(-scores, kind="stable")[:, :max_classes_per_detection]
        found = [(box, c) for box in kept(scores.max(1), room) for c in labels[box]]
        room *= max_classes_per_detection
    results = np.zeros((room, 4), np.float32), np.zeros(room, np.int32), np.zeros(room, np.float32)
    for i, (box, label) in enumerate(found):
        results[0][i], results[1][i], results[2][i] = boxes[box], label, scores[box, label]
    return *results, np.int32(len(found))


DETECTIONS = sample(3, 41, 4), SCORES[0].T, CENTRED[0]
table(
    "detection_post_process",
    detection_post_process,
    call(*DETECTIONS),
    call(
        *DETECTIONS,
        max_detections=30,
        score_threshold=0.7,
        max_classes_per_detection=2,
        background=False,
        scales=(4, 5, 6, 7),
    ),
    call(*DETECTIONS, mode="regular", detections_per_class=4, max_detections=6, iou_threshold=0.2),
    refuse("anchors", *DETECTIONS[:2], CENTRED[0, :9]),
    refuse("'scales'", *DETECTIONS, scales=(1, 2)),
    half=False,
)


def heatmap_to_coords(x, coord_h=None, coord_w=None):
    height, width = x.shape[2:]
    row, column = np.divmod(x.reshape(*x.shape[:2], height * width).argmax(2), width)
    return np.stack(
        [column * (coord_w or width) / width, row * (coord_h or height) / height, x.max((2, 3))], 2
    ).astype(x.dtype)


table(
    "heatmap_to_coords",
    heatmap_to_coords,
    call(np.rint(MAPS)),
    call(MAPS, coord_h=100, coord_w=50),
    refuse("'x'", X),
)
