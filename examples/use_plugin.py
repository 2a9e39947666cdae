"""Loads the operator of shrink_plugin.c, saves a model that uses it, and runs that."""

import sys

import numpy as np

import foveal

if len(sys.argv) != 3:
    sys.exit(f"usage: {sys.argv[0]} PLUGIN MODEL_TO_WRITE")
shrink = foveal.load_operator(sys.argv[1], "Shrink")

builder = foveal.Builder()
builder.output("y", shrink(builder.input("x", np.float32, ["n"]) * 2, amount=1))
builder.finish()
builder.save(sys.argv[2])

print(foveal.load(sys.argv[2]).run({"x": [-2, 0.25, 3]})["y"].tolist())
