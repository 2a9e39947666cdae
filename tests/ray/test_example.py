"""examples/classify_on_ray.py, run as its user would."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import foveal
from tools import photos

EXAMPLE = Path(__file__).parents[2] / "examples" / "classify_on_ray.py"
IMAGES = 400
PATIENCE_SECONDS = 300


@pytest.fixture(scope="module")
def classes(model_file, tmp_path_factory):
    """Small photos, with the class that one process gives to each."""
    folder = tmp_path_factory.mktemp("photos")
    prepare = foveal.Preprocess(
        size=(224, 224), fit="crop", mean=photos.IMAGENET_MEAN, std=photos.IMAGENET_STD
    )
    model = foveal.load(model_file, preprocess=prepare, threads=1)
    found = {}
    for name in photos.VARIED:
        path = folder / f"{name}.jpg"
        Image.open(photos.photo_path(name)).convert("RGB").resize((320, 240)).save(path)
        (scores,) = model.run({model.inputs[0].name: foveal.read_image(path)}).values()
        found[path] = scores.argmax()
    assert len(set(found.values())) > 4
    return found


@contextlib.contextmanager
def example(*arguments):
    command = ["timeout", str(PATIENCE_SECONDS), sys.executable, EXAMPLE, *arguments]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def workers_of(ray):
    everyone = ray._private.state.actors().values()
    return [actor for actor in everyone if "MapWorker" in actor["ActorClassName"]]


def test_a_folder_loses_and_doubles_no_image_when_a_worker_is_killed(
    cluster, model_file, classes, tmp_path
):
    folder = tmp_path / "images"
    (folder / "below").mkdir(parents=True)
    names = [f"{i}.jpg" for i in range(IMAGES)] + ["_DSC1.JPG", "below/a.jpg", os.fsdecode(b"\xff")]
    good = list(classes)
    expected = {}
    for i, name in enumerate(names):
        photo = good[i % len(good)]
        expected[shutil.copy(photo, str(folder / name))] = classes[photo]
    for name, content in {"empty": b"", "text": b"a cat", "cut": good[0].read_bytes()[:99]}.items():
        (folder / f"{name}.jpg").write_bytes(content)
    (folder / "gone.jpg").symlink_to("nowhere")
    expected |= {str(folder / f"{name}.jpg"): None for name in ("empty", "text", "cut", "gone")}
    model = Path(shutil.copy(model_file, tmp_path))

    output, partial = tmp_path / "classes", tmp_path / "classes.partial"

    with example(model, "--folder", folder, "--output", output) as job:

        def is_under_way():
            assert job.poll() is None
            states = [worker["State"] for worker in workers_of(cluster)]
            return states == ["ALIVE"] * 2 and partial.read_text().count("\n") > IMAGES // 10

        wait_for(is_under_way)
        workers = workers_of(cluster)
        assert len({worker["Address"]["NodeID"] for worker in workers}) == 2
        # The worker that takes over has only the pickle.
        model.unlink()
        os.kill(workers[0]["Pid"], signal.SIGKILL)
        assert job.wait() == 0

    assert sum(worker["NumRestarts"] for worker in workers_of(cluster)) == 1
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    assert len(rows) == len(expected)
    assert {row["path"]: row["class"] for row in rows} == expected
    assert all(row["path"] in row["error"] for row in rows if row["class"] is None)


def test_the_server_answers_and_outlasts_a_bad_image(cluster, model_file, classes):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def post(body):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 60)) as connection:
            connection.request("POST", "/", body)
            response = connection.getresponse()
            return response.status, response.read()

    with example(model_file, "--port", str(port)) as server:

        def is_ready():
            assert server.poll() is None
            with contextlib.suppress(ConnectionRefusedError):
                return post(b"")[0] == 400

        wait_for(is_ready)
        status, answer = post(b"a cat")
        assert (status, json.loads(answer)["class"]) == (400, None)
        assert "JPEG" in json.loads(answer)["error"]
        for photo, expected in classes.items():
            status, answer = post(photo.read_bytes())
            assert (status, json.loads(answer)) == (200, {"class": expected, "error": None})
