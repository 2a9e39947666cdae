from typing import Any

from numpy.typing import NDArray

from bench.engines import Job, Run
from tools.reference import onnxruntime, open_session

VERSION = onnxruntime.__version__


def load(job: Job) -> Run:
    session = open_session(job.path, job.threads)
    # Binding once spares every run the conversion of its inputs and the allocation of its outputs.
    binding = session.io_binding()
    for name, array in job.feed.items():
        binding.bind_cpu_input(name, array)
    for name in job.outputs:
        binding.bind_output(name)

    def run() -> list[NDArray[Any]]:
        session.run_with_iobinding(binding)
        return [value.numpy() for value in binding.get_outputs()]

    return run
