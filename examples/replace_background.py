"""Puts the subject of a photo in front of another background."""

import argparse
from typing import Any

import foveal
from foveal import ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photo")
parser.add_argument("background")
parser.add_argument("picture", help="the JPEG, PNG or WebP to write")
parser.add_argument(
    "--model",
    help="a network from RGB of 0 to 1 to one map, in which 1 is the subject; without one, the "
    "photo was taken in front of a green screen",
)
args = parser.parse_args()


@foveal.fuse
def green_screen(photo: Any) -> Any:
    red, green, blue = ops.unstack(ops.cast(photo, dtype="float32"), axis=2)
    return ops.clip((60 - (green - ops.maximum(red, blue))) / 40, low=0, high=1)


photo = foveal.read_image(args.photo)
size = photo.shape[:2]
if args.model is None:
    mask = green_screen(photo)
else:
    model = foveal.load(args.model, preprocess=foveal.Preprocess(std=255))
    (small,) = model.run({model.inputs[0].name: photo}).values()
    mask = ops.resize(small.squeeze()[..., None], size=size, mode="bilinear")[..., 0]

cover = foveal.Preprocess(size=size, fit="crop", layout="hwc", dtype="uint8")
background = cover(foveal.read_image(args.background, min_size=size))
foveal.write_image(args.picture, ops.replace_background(photo, mask, background))
