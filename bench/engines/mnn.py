from typing import Any

import MNN
import numpy as np
from numpy.typing import NDArray

from bench.engines import Job, Run

VERSION = MNN.version()


def _to_variable(array: NDArray[Any]) -> MNN.expr.Var:
    if array.dtype == np.int64:  # MNN has no 64-bit integers.
        return MNN.expr.const(array.astype(np.int32), array.shape, MNN.expr.NCHW, MNN.expr.int)
    return MNN.expr.const(array, array.shape, MNN.expr.NCHW, MNN.expr.float)


def load(job: Job) -> Run:
    config = {"backend": "CPU", "precision": "high", "numThread": job.threads}
    runtime = MNN.nn.create_runtime_manager((config,))
    module = MNN.nn.load_module_from_file(
        str(job.path), list(job.feed), job.outputs, runtime_manager=runtime, shape_mutable=False
    )
    inputs = [_to_variable(array) for array in job.feed.values()]

    def run() -> list[NDArray[Any]]:
        outputs = module.forward(inputs)
        return [MNN.expr.convert(output, MNN.expr.NCHW).read().copy() for output in outputs]

    return run
