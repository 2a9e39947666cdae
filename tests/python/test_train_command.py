"""`foveal train`, and the example that trains from scratch."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from training_models import cnn

import foveal
from examples import train_fashion_mnist as fashion_mnist

COLOURS = {"blue": (30, 30, 200), "green, pale": (30, 200, 30), "red": (200, 30, 30)}
PIXELS = ["--mean", "128", "--std", "64"]
DATA = Path("/usr/share/datasets/fashion-mnist")
needs_data = pytest.mark.skipif(not DATA.exists(), reason="dataset-fashion-mnist is not installed")


@pytest.fixture
def train(build_folder, tmp_path, monkeypatch):
    """Gives the command line, among a model for a batch of one and 3 folders of 10 images."""
    monkeypatch.chdir(tmp_path)
    onnx.save(cnn(batch=1, dropout=0.1), "model.onnx")
    generator = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        Path("data", name).mkdir(parents=True)
        for index in range(10):
            pixels = generator.integers(-30, 30, (9 + index, 12, 3)) + colour
            Image.fromarray(pixels.astype(np.uint8)).save(f"data/{name}/{index}.png")
    command = [build_folder / "foveal", "train", "model.onnx", "data", "--batch", "5", *PIXELS]
    return lambda *words: [*command, *words]


def finished(words, status=0):
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def test_it_learns_the_folders(train, build_folder):
    Path("data/red/broken.png").write_bytes(b"\x89PNG")
    done = finished(train("-o", "tuned.onnx", "--epochs", "8", "--lr", "0.02", "--json"))
    assert "broken.png" in done.stderr
    assert "24 images to train on, and 6 to validate on" in done.stderr
    epochs = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["epoch"] for each in epochs] == list(range(1, 9))
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2
    assert epochs[-1]["validation_accuracy"] == 1
    run = [build_folder / "foveal", "run", "tuned.onnx", "data/green, pale/0.png"]
    assert "green, pale" in finished([*run, "--labels", "tuned.labels.txt", "--top", "1"]).stdout


def test_it_learns_the_same_on_a_device(train, build_folder, monkeypatch):
    monkeypatch.setenv("FOVEAL_BACKEND_PATH", str(build_folder / "examples"))
    options = ["-o", "tuned.onnx", "--epochs", "1", "--json", "--device"]
    cpu, toy = (json.loads(finished(train(*options, name)).stdout) for name in ("cpu", "toy"))
    assert toy["loss"] == pytest.approx(cpu["loss"], rel=1e-3)
    assert "no device 'toy:1'" in finished(train(*options, "toy:1"), status=1).stderr


def test_a_killed_run_resumes_to_the_same_bits(train):
    options = ["--epochs", "12", "--checkpoint-seconds", "0", "--resume"]
    whole = finished(train("-o", "whole.onnx", *options))
    for delay in (0, 0.004, 0.011):
        with subprocess.Popen(train("-o", "broken.onnx", *options), stdout=subprocess.PIPE) as run:
            run.stdout.readline()
            time.sleep(delay)
            run.kill()
    rest = finished(train("-o", "broken.onnx", *options))
    assert "going on after step" in rest.stderr
    assert whole.stdout.endswith(rest.stdout)
    assert Path("broken.onnx").read_bytes() == Path("whole.onnx").read_bytes()


def test_failures_name_their_cause(train):
    finished(train("-o", "tuned.onnx", "--epochs", "1", "--head-only"))
    resumed = train("-o", "tuned.onnx", "--resume", "--head-only")
    assert "another --seed" in finished([*resumed, "--seed", "1"], 1).stderr
    Path("data/red/0.png").unlink()
    assert "another set of images" in finished(resumed, 1).stderr
    assert "cannot write" in finished(train("-o", "nowhere/tuned.onnx"), 1).stderr
    assert "matches no weight" in finished(train("-o", "x.onnx", "--freeze", "none"), 1).stderr
    assert "--validation" in finished(train("-o", "x.onnx", "--validation", "1"), 2).stderr
    flat = [word if word != "data" else "data/red" for word in train("-o", "x.onnx")]
    assert "expected a subfolder of images" in finished(flat, 1).stderr


@needs_data
def test_the_example_s_model_learns():
    images, labels = fashion_mnist.read_set(DATA, "t10k")
    untrained = fashion_mnist.untrained_model(np.random.default_rng(0))
    trainer = foveal.Trainer(untrained, optimizer=foveal.AdamW(0.005))
    for chosen in np.arange(4000).reshape(-1, 50):
        trainer.step({"image": images[chosen]}, labels[chosen])
    assert trainer.evaluate({"image": images[-500:]}, labels[-500:]).accuracy > 0.7


@needs_data
def test_the_shipped_model_has_learnt():
    images, labels = fashion_mnist.read_set(DATA, "t10k")
    shipped = Path(fashion_mnist.__file__).parent / "fashion_mnist" / "model.onnx"
    assert shipped.stat().st_size < 200_000
    model = foveal.load(shipped)
    scores = [model.run({"image": part})["scores"] for part in np.split(images, 20)]
    assert np.mean(np.concatenate(scores).argmax(axis=1) == labels) >= 0.9
