"""Trains a small CNN from scratch on Fashion-MNIST, and plots the curve. `make fashion` runs it.

The data is Zalando's (MIT licence), from Debian's package dataset-fashion-mnist.
"""

import argparse
import gzip
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper

import foveal

BATCH = 100
PEAK_RATE = 0.01
# Each convolution's filters, and whether a pool follows it.
LAYERS = ((16, True), (32, False), (32, True), (64, True))


def read_set(folder: Path, name: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    def numbers(kind: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress((folder / f"{name}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    images = numbers("images-idx3", 16).reshape(-1, 1, 28, 28)
    return images.astype(np.float32), numbers("labels-idx1", 8)


def untrained_model(random: np.random.Generator) -> bytes:
    """An ordinary inference model, from pixels of 0 to 255 to the scores of ten classes."""
    constants: dict[str, Any] = {"brightest": 255, "ratio": 0.2}
    nodes, x, channels = ["scaled = Div (image, brightest)"], "scaled", 1
    for i, (filters, pools) in enumerate(LAYERS):
        constants[f"w{i}"] = random.normal(0, (9 * channels) ** -0.5, (filters, channels, 3, 3))
        for name, start in (("scale", 1), ("bias", 0), ("mean", 0), ("variance", 1)):
            constants[f"{name}{i}"] = np.full(filters, start)
        nodes += [
            f"c{i} = Conv <pads = [1, 1, 1, 1]> ({x}, w{i})",
            f"n{i} = BatchNormalization (c{i}, scale{i}, bias{i}, mean{i}, variance{i})",
            f"r{i} = Relu (n{i})",
        ]
        x, channels = f"r{i}", filters
        if pools:
            nodes.append(f"p{i} = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> ({x})")
            x = f"p{i}"
    constants |= {"head": random.normal(0, 0.01, (9 * channels, 10)), "head_bias": np.zeros(10)}
    nodes += [f"flat = Flatten ({x})", "kept = Dropout (flat, ratio)"]
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        fashion (float[batch, 1, 28, 28] image) => (float[batch, 10] scores) {{
            {" ".join(nodes)} scores = Gemm (kept, head, head_bias)
        }}"""
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value, np.float32), name)
        for name, value in constants.items()
    )
    credit = "Fashion-MNIST, (c) 2017 Zalando SE, MIT licence"
    onnx.helper.set_model_props(model, {"trained on": credit})
    return bytes(model.SerializeToString())


def plot(losses: list[float], accuracies: list[float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    means = np.reshape(losses, (-1, 20)).mean(axis=1)
    left.plot(np.linspace(0, len(accuracies), len(means)), means)
    left.set(xlabel="Epoch", ylabel="Training loss")
    right.plot(range(1, len(accuracies) + 1), np.multiply(accuracies, 100), marker="o")
    right.set(xlabel="Epoch", ylabel="Test accuracy, %")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--output", type=Path, default="build/fashion", help="a folder")
    parser.add_argument("--epochs", type=int, default=6)
    args = parser.parse_args()
    start, random = time.perf_counter(), np.random.default_rng(0)
    images, labels = read_set(args.data, "train")
    test_images, test_labels = read_set(args.data, "t10k")
    test_batches = [{"image": part} for part in np.split(test_images, len(test_images) // BATCH)]

    trainer = foveal.Trainer(untrained_model(random), optimizer=foveal.AdamW(weight_decay=0.05))
    steps = args.epochs * len(images) // BATCH
    losses: list[float] = []
    accuracies: list[float] = []
    for epoch in range(1, args.epochs + 1):
        for chosen in random.permutation(len(images)).reshape(-1, BATCH):
            done = (len(losses) + 1) / steps
            trainer.learning_rate = PEAK_RATE * min(10 * done, (1 + math.cos(math.pi * done)) / 2)
            losses.append(trainer.step({"image": images[chosen]}, labels[chosen]))
        scores = np.concatenate([trainer.predict(feed)["scores"] for feed in test_batches])
        accuracies.append(float(np.mean(scores.argmax(axis=1) == test_labels)))
        print(
            f"epoch {epoch}: loss {np.mean(losses[-len(images) // BATCH :]):.3f}, "
            f"test accuracy {accuracies[-1]:.2%}, {time.perf_counter() - start:.0f} s",
            flush=True,
        )

    args.output.mkdir(parents=True, exist_ok=True)
    trainer.save(args.output / "model.onnx")
    plot(losses, accuracies, args.output / "curve.svg")
    session = onnxruntime.InferenceSession(args.output / "model.onnx")
    theirs = np.concatenate([session.run(None, feed)[0] for feed in test_batches])
    same = np.sum(theirs.argmax(axis=1) == scores.argmax(axis=1))
    print(f"ONNX Runtime predicts the same for {same} of {len(scores)} images")
    print(f"The model and the curve are in {args.output}")


if __name__ == "__main__":
    main()
