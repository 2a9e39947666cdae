from typing import Any

import ncnn
import numpy as np
from numpy.typing import NDArray

from bench.engines import EngineError, Job, Run

VERSION = ncnn.__version__

NARROW_FORMATS = (
    "fp16_packed",
    "fp16_storage",
    "fp16_arithmetic",
    "bf16_packed",
    "bf16_storage",
)


def _check(status: int, action: str) -> None:
    if status != 0:
        raise EngineError(f"cannot {action}")


def _to_mat(array: NDArray[Any]) -> ncnn.Mat:
    # ncnn has no 64-bit integers. The copy has the channel alignment that its kernels expect.
    narrow = array.astype(np.int32) if array.dtype == np.int64 else array
    return ncnn.Mat(narrow, batch_index=0).clone()


def load(job: Job) -> Run:
    net = ncnn.Net()
    net.opt.num_threads = job.threads
    for option in NARROW_FORMATS:
        setattr(net.opt, f"use_{option}", False)
    _check(net.load_param(str(job.path)), "load the graph")
    _check(net.load_model(str(job.path.with_suffix(".bin"))), "load the weights")
    inputs = [_to_mat(array) for array in job.feed.values()]

    def run() -> list[NDArray[Any]]:
        outputs = []
        with net.create_extractor() as extractor:
            for index, mat in enumerate(inputs):
                _check(extractor.input(f"in{index}", mat), "take an input")
            for index in range(len(job.outputs)):
                status, mat = extractor.extract(f"out{index}")
                _check(status, "run")
                outputs.append(mat.numpy(batch_index=0))
        return outputs

    return run
