"""Whole classifiers agree with ONNX Runtime on every dispatch target."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import foveal
from tools import classifiers, photos, resnet
from tools.accuracy import TOLERANCE, relative_l2
from tools.reference import open_session, run_session

TARGETS = ("neon", "neon_dot") if "neon" in foveal.cpu_target else ("baseline", "avx2", "avx512")
BUILDERS = (
    classifiers.resnet18,
    classifiers.resnet50,
    classifiers.mobilenet_v2,
    classifiers.squeezenet,
)

# The target is chosen once in a process, so each needs a process of its own.
RUN_MODEL = """
import sys, foveal, numpy as np
folder, target = sys.argv[1:]
assert foveal.cpu_target == target
images = np.load(f"{folder}/images.npy")
for threads, batch in ((1, images[:1]), (2, images[1:2]), (2, images)):
    logits = foveal.load(f"{folder}/model.onnx", threads=threads).run({"image": batch})["logits"]
    sys.stdout.buffer.write(logits.tobytes())
"""
ROWS = [0, 1, 0, 1]  # The image behind each row that the script writes.


@pytest.fixture(scope="module", params=BUILDERS, ids=lambda build: build.__name__)
def classifier(request, tmp_path_factory):
    """The folder that holds the model and two images, and the right logits for those."""
    folder = tmp_path_factory.mktemp("classifier")
    onnx.save(request.param(classifiers.random_weights(seed=0)), folder / "model.onnx")
    images = photos.photo_batch([photos.CAT, photos.FACE], (224, 224))
    np.save(folder / "images.npy", images)
    yield folder, run_session(open_session(folder / "model.onnx"), {"image": images})["logits"]
    (folder / "model.onnx").unlink()


def test_logits_depend_on_the_image(classifier):
    _, logits = classifier
    assert 0.1 < relative_l2(logits[0], logits[1]) < np.inf


@pytest.mark.parametrize("target", TARGETS)
def test_agrees_with_onnx_runtime(classifier, target):
    if TARGETS.index(target) > TARGETS.index(foveal.cpu_target):
        pytest.skip(f"the best target here is {foveal.cpu_target}")
    folder, expected = classifier
    script = [sys.executable, "-c", RUN_MODEL, str(folder), target]
    output = subprocess.check_output(script, env=os.environ | {"FOVEAL_CPU_TARGET": target})
    actual = np.frombuffer(output, np.float32).reshape(-1, classifiers.CLASSES)
    for logits, row in zip(actual, ROWS, strict=True):
        assert relative_l2(logits, expected[row]) <= TOLERANCE


@pytest.mark.parametrize("classifier", [classifiers.resnet18], indirect=True)
def test_the_built_resnet_agrees_with_onnx_runtime_in_as_many_steps(classifier, tmp_path):
    folder, expected = classifier
    resnet.build_resnet18(classifiers.random_weights(seed=0)).save(tmp_path / "built.onnx")
    feed = {"image": np.load(folder / "images.npy")}
    built, plain = foveal.load(tmp_path / "built.onnx"), foveal.load(folder / "model.onnx")
    assert relative_l2(built.run(feed)["logits"], expected) <= TOLERANCE
    assert len(built.profile(feed, runs=1)["steps"]) <= len(plain.profile(feed, runs=1)["steps"])
