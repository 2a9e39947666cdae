"""What happens in the process of one runtime."""

import time
from typing import Any

from bench.switch.jobs import JOBS, Answer, Work

_work: Work
_threads = 1


def set_up(uses_foveal: bool) -> None:
    if uses_foveal:
        import foveal.onnxruntime

        foveal.onnxruntime.install()
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    make_session = onnxruntime.InferenceSession.__init__

    # Not every package lets its user choose the threads, and the runtimes' defaults may differ.
    def with_threads(session: Any, path: Any, sess_options: Any = None, **others: Any) -> None:
        options = sess_options or onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.intra_op_num_threads or _threads
        make_session(session, path, options, **others)

    onnxruntime.InferenceSession.__init__ = with_threads


def start(job: str, threads: int, warm_up: Any) -> None:
    global _work, _threads
    _threads = threads
    _work = JOBS[job].start()
    _work(warm_up)


def run(inputs: list[Any], counts_cpu_time: bool) -> tuple[list[Answer], float]:
    clock = time.process_time if counts_cpu_time else time.perf_counter
    began = clock()
    answers = [_work(each) for each in inputs]
    return answers, clock() - began
