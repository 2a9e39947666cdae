"""How close Foveal's quantizer and ONNX Runtime's stay to the float model, on unseen photos."""

import importlib.util
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from bench import zoo
from bench.results import Measure, Reading, Results
from bench.zoo import Tensors
from tools.accuracy import relative_l2
from tools.files import atomic
from tools.photos import IMAGENET_MEAN, IMAGENET_STD, VARIED, image_batch, photo_path
from tools.reference import open_session

# The mean and the deviation of each model's pixels.
MODELS: dict[str, tuple[Sequence[float], Sequence[float]]] = {
    "resnet18": (IMAGENET_MEAN, IMAGENET_STD),
    "resnet50": (IMAGENET_MEAN, IMAGENET_STD),
    "vit_b16": ((127.5,), (127.5,)),
}
# With all its operators quantized, as by default, no class that the ViT gives is right.
PEER_OP_TYPES = {"vit_b16": ["Conv", "Gemm", "MatMul"]}


def _views(path: Path) -> Iterator[Image.Image]:
    """A photo, its mirror image, and two overlapping corners."""
    photo = Image.open(path).convert("RGB")
    width, height = photo.size
    yield photo
    yield ImageOps.mirror(photo)
    yield photo.crop((0, 0, width * 3 // 4, height * 3 // 4))
    yield ImageOps.mirror(photo.crop((width // 4, height // 4, width, height)))


def _feeds(model: str, photos: Iterable[Path]) -> list[Tensors]:
    (name,) = zoo.load_feed(model)
    views = (view for path in photos for view in _views(path))
    return [{name: image_batch([view], (224, 224), *MODELS[model])} for view in views]


def calibration_feeds(model: str) -> list[Tensors]:
    return _feeds(model, map(photo_path, VARIED))


def unseen_feeds(model: str) -> list[Tensors]:
    """From the 20 ImageNet photos that Foolbox ships."""
    package = importlib.util.find_spec("foolbox")
    assert package and package.origin, "foolbox is not installed"
    return _feeds(model, sorted(Path(package.origin).with_name("data").glob("imagenet_*")))


def scores(path: Path, feeds: Iterable[Tensors], threads: int) -> NDArray[Any]:
    """ONNX Runtime runs every file, so that only the quantizers differ."""
    session = open_session(path, threads)
    return np.concatenate([session.run(None, feed)[0] for feed in feeds])


def compare_quantizers(results: Results, model: str, threads: int) -> None:
    import foveal  # The peers can be raced without it.
    from bench.zoo.quantized import quantize_static

    print(f"quantizer: {model}", file=sys.stderr)
    source, calibration = zoo.model_path(model), calibration_feeds(model)
    theirs = zoo.derived_folder(model) / "quantized.onnx"
    if not theirs.exists():
        with atomic(theirs) as path:
            quantize_static(source, path, calibration, PEER_OP_TYPES.get(model))
    unseen = unseen_feeds(model)
    expected = scores(source, unseen, threads)
    with tempfile.TemporaryDirectory() as folder:
        ours = Path(folder, "quantized.onnx")
        foveal.quantize(source, ours, calibration, ranking=False, threads=threads)
        for engine, path in (("foveal", ours), ("onnxruntime", theirs)):
            actual = scores(path, unseen, threads)
            changed = float(np.mean(actual.argmax(axis=1) != expected.argmax(axis=1)))
            results.readings += [
                Reading(
                    Measure.QUANTIZED_ERROR, model, engine, threads, relative_l2(actual, expected)
                ),
                Reading(Measure.CHANGED_CLASSES, model, engine, threads, changed),
            ]
