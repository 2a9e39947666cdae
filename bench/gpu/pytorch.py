"""The peer, set up as well as its documentation advises."""

import copy

import torch
from torch import Tensor

from bench.gpu.jobs import Job, Precision
from bench.timing import Call

WARM_UP_RUNS = 3


def configure() -> None:
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True


def calls(job: Job, device: torch.device, precision: Precision) -> dict[str, Call]:
    """Each waits for its result, as Foveal's does. For `fast`, the module is in float16."""
    module = copy.deepcopy(job.module).eval().to(device)
    on_host = [torch.from_numpy(array) for array in job.feed.values()]
    inputs = [x.to(device) for x in on_host]
    if precision == "fast":
        module = module.half().to(memory_format=torch.channels_last)
        inputs = [
            x.half().to(memory_format=torch.channels_last) if x.is_floating_point() else x
            for x in inputs
        ]

    def launch() -> Tensor:
        with torch.inference_mode():
            return module(*inputs)

    if device.type != "cuda":
        return {"eager": launch}

    def upload() -> None:
        if job.uploads:
            for target, source in zip(inputs, on_host, strict=True):
                target.copy_(source, non_blocking=True)

    def eager() -> Tensor:
        upload()
        output = launch()
        torch.cuda.synchronize()
        return output

    torch.cuda.set_device(device)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(WARM_UP_RUNS):
            eager()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        recorded = launch()

    def replay() -> Tensor:
        upload()
        graph.replay()
        torch.cuda.synchronize()
        return recorded

    return {"eager": eager, "graph": replay}
