import re
import sys

from bench.engines import EngineError, Job, Run

# OpenVINO imports its converter if it can, and that import sends usage statistics.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

VERSION = openvino.__version__.partition("-")[0]

# The CPU plug-in and the ONNX reader load on first use. That belongs to the untimed import.
CORE = openvino.Core()
CORE.get_versions("CPU")
ONNX_READER = openvino.frontend.FrontEndManager().load_by_framework("onnx")


def load(job: Job) -> Run:
    config = {
        # The default is bfloat16 on CPUs that have it.
        "INFERENCE_PRECISION_HINT": "bf16" if job.precision == "fast" else "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": job.threads,
        "CACHE_DIR": str(job.cache_dir or ""),
    }
    try:
        request = CORE.compile_model(job.path, "CPU", config).create_infer_request()
    except RuntimeError as error:
        # The cause comes after many lines that give places in OpenVINO's source.
        raise EngineError(re.sub(r".* src/.*", "", str(error))) from error
    for name, array in job.feed.items():
        request.set_tensor(name, openvino.Tensor(array, shared_memory=True))
    return lambda: request.infer(share_outputs=True).to_tuple()
