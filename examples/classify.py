"""Prints the class that an ImageNet classifier gives to a photo."""

import argparse

import foveal

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("photo")
args = parser.parse_args()

preprocess = foveal.Preprocess(
    size=(224, 224), fit="crop", mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)
)
model = foveal.load(args.model)

outputs = model.run({model.inputs[0].name: preprocess(foveal.read_image(args.photo))})
print("class", outputs[model.outputs[0].name].argmax())
