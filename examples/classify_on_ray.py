"""Runs an ImageNet classifier on a Ray cluster: over a folder, or behind HTTP.

RAY_ADDRESS names the cluster; without it, Ray starts one on this machine.
"""

import argparse
import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import ray
from ray import serve
from starlette.requests import Request
from starlette.responses import JSONResponse

import foveal


def classify(model: foveal.Model, image: str | bytes) -> dict[str, Any]:
    """A bad image, whether a path or a file's bytes, gives an error in place of a class."""
    try:
        (scores,) = model.run({model.inputs[0].name: foveal.read_image(image)}).values()
    except foveal.Error as error:
        return {"class": None, "error": str(error)}
    return {"class": int(scores.argmax()), "error": None}


class Worker:
    def __init__(self, shared_model: Any) -> None:
        self.model = ray.get(shared_model)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        return row | classify(self.model, os.fsdecode(row["path"]))


class Replica:
    def __init__(self, shared_model: Any) -> None:
        self.model = ray.get(shared_model)

    async def __call__(self, request: Request) -> JSONResponse:
        answer = await asyncio.to_thread(classify, self.model, await request.body())
        return JSONResponse(answer, 400 if answer["error"] else 200)


def run_folder(shared_model: Any, folder: Path, output: Path, workers: int) -> None:
    """Writes a line of JSON for each file. Every node must see the folder."""

    def stop(error: OSError) -> None:
        sys.exit(str(error))

    # Ray's own readers pass over names like _DSC0001.JPG, and stop at a file that they cannot open.
    paths = [
        {"path": os.fsencode(Path(parent, name))}
        for parent, _, names in os.walk(folder.absolute(), onerror=stop)
        for name in names
    ]
    results = ray.data.from_items(paths).map(
        Worker,
        fn_constructor_args=[shared_model],
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=1,
    )
    failures = 0
    partial = Path(f"{output}.partial")
    with partial.open("w", buffering=1) as lines:
        for row in results.iter_rows():
            print(json.dumps(row | {"path": os.fsdecode(row["path"])}), file=lines)
            failures += row["error"] is not None
    partial.replace(output)
    print(f"{len(paths)} files, of which {failures} failed: see {output}")


def run_server(shared_model: Any, port: int, workers: int) -> None:
    serve.start(http_options={"host": "127.0.0.1", "port": port})
    serve.run(serve.deployment(Replica, num_replicas=workers).bind(shared_model), blocking=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--folder", type=Path, help="classify every file below it")
    job.add_argument("--port", type=int, help="classify the images that are posted to it")
    parser.add_argument("--output", type=Path, default="classes.jsonl", help="for a folder")
    parser.add_argument("--workers", type=int, help="by default, one for each CPU of the cluster")
    args = parser.parse_args()

    preprocess = foveal.Preprocess(
        size=(224, 224), fit="crop", mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)
    )
    # Ray counts one CPU for each worker, so each gets one thread.
    model = foveal.load(args.model, preprocess=preprocess, threads=1)
    ray.init(include_dashboard=False)
    # The pickle carries the weights, and each node fetches it once.
    shared_model = ray.put(model)
    workers = args.workers or int(ray.cluster_resources()["CPU"])
    if args.folder:
        run_folder(shared_model, args.folder, args.output, workers)
    else:
        run_server(shared_model, args.port, workers)


if __name__ == "__main__":
    main()
