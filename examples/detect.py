"""Finds the objects in a photo with FastestDet, prints them and draws their boxes."""

import argparse
import colorsys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import foveal

Array = NDArray[Any]


def decode(cells: Array, size: tuple[int, int], threshold: float) -> tuple[Array, Array, Array]:
    """Boxes in pixels of the model's input, scores and classes, from FastestDet's [85, rows, cols].

    A cell has an objectness, four numbers for its box, and the probability of each class.
    """
    scores = cells[0] ** 0.6 * cells[5:].max(axis=0) ** 0.4
    rows, columns = np.nonzero(scores > threshold)
    found = cells[:, rows, columns].T
    centres = (np.stack([columns, rows], axis=1) + np.tanh(found[:, 1:3])) / cells.shape[:0:-1]
    halves = 0.5 / (1 + np.exp(-found[:, 3:5]))
    boxes = np.hstack([centres - halves, centres + halves]) * np.tile(size[::-1], 2)
    return boxes.astype(np.float32), scores[rows, columns], found[:, 5:].argmax(axis=1)


def suppress(boxes: Array, scores: Array, classes: Array) -> Array:
    """The indices of the boxes to keep. Moved apart by class, only those of one class overlap."""
    apart = boxes + np.float32(10_000) * classes[:, None].astype(np.float32)
    kept: Array = foveal.ops.nms(apart, scores, iou_threshold=0.45)
    return kept


def draw_box(picture: Array, box: Array, kind: int) -> None:
    colour = np.multiply(colorsys.hsv_to_rgb((0.33 + kind * 0.618) % 1, 1, 1), 255)
    line = 1 + max(picture.shape) // 300
    left, top, right, bottom = np.rint(box).astype(int)
    inside = picture[top:bottom, left:right]
    inside[:line] = inside[-line:] = inside[:, :line] = inside[:, -line:] = colour


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("names", type=Path, help="the names of the classes, one a line")
    parser.add_argument("photo")
    parser.add_argument("picture", help="the JPEG, PNG or WebP to write")
    parser.add_argument("--threshold", type=float, default=0.65)
    args = parser.parse_args()

    size = (352, 352)
    preprocess = foveal.Preprocess(size=size, interpolation="area", to="bgr", std=255)
    model = foveal.load(args.model, preprocess=preprocess)
    photo = foveal.read_image(args.photo)
    (cells,) = model.run({model.inputs[0].name: photo}).values()

    boxes, scores, classes = decode(cells[0], size, args.threshold)
    boxes = preprocess.map_boxes(boxes, photo)
    names = args.names.read_text(encoding="utf-8-sig").splitlines()
    for i in suppress(boxes, scores, classes):
        print(f"{scores[i]:.2f}  {names[classes[i]]}  {np.rint(boxes[i]).astype(int).tolist()}")
        draw_box(photo, boxes[i], classes[i])
    foveal.write_image(args.picture, photo)


if __name__ == "__main__":
    main()
