"""One engine with one model, in a fresh process that is frozen while others are timed."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from bench import zoo
from bench.engines import EngineError, Job
from bench.files import model_file, right_answers
from bench.probe import Probe
from tools.accuracy import TOLERANCE, relative_l2

P = ParamSpec("P")
T = TypeVar("T")

REPLY_TIMEOUT_SECONDS = 300
GROSS_ERROR = 0.5  # No rounding excuses more. An output of zeros has an error of 1.


def _tolerances(model: str, answers: zoo.Tensors, precision: str) -> dict[str, float]:
    """The relative error that each output may have."""
    if model not in zoo.FLOAT_ORIGINALS:
        return dict.fromkeys(answers, TOLERANCE if precision == "f32" else GROSS_ERROR)
    # One tie that rounds the other way changes the rounding in all later layers. So two right
    # engines can differ by the root of 2 times what quantizing itself changes.
    floats = right_answers(zoo.FLOAT_ORIGINALS[model])
    errors = {name: relative_l2(answer, floats[name]) for name, answer in answers.items()}
    return {name: min(1.5 * error + TOLERANCE, GROSS_ERROR) for name, error in errors.items()}


def _serve(pipe: Connection, engine: str, job: Job, environment: Mapping[str, str]) -> None:
    os.environ.update(environment)
    for stream in (1, 2):  # The peers' chatter would land in the middle of the tables.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    try:
        probe = Probe(engine, job)
        while True:
            method, args, kwargs = pipe.recv()
            pipe.send(method(probe, *args, **kwargs))
    except Exception as error:  # Every runtime has exception types of its own.
        pipe.send(EngineError(" ".join(str(error).split())))


class Worker:
    """Starts loading at once. The owner must call `close`."""

    def __init__(
        self,
        engine: str,
        model: str,
        threads: int,
        cache_dir: Path | None = None,
        environment: Mapping[str, str] | None = None,
        precision: str = "f32",
    ) -> None:
        self._answers = right_answers(model)
        self._tolerances = _tolerances(model, self._answers, precision)
        path, feed = model_file(model, engine), zoo.load_feed(model)
        job = Job(path, feed, list(self._answers), threads, cache_dir, precision)
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(far_end, engine, job, environment or {})
        )
        self._process.start()
        far_end.close()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def call(
        self, method: Callable[Concatenate[Probe, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs a method of Probe there, then stops the process so that no thread of it spins."""
        pid = self._process.pid
        assert pid is not None
        try:
            os.kill(pid, signal.SIGCONT)
            self._pipe.send((method, args, kwargs))
        except (BrokenPipeError, ProcessLookupError):
            pass  # The process has ended; the pipe holds the reason, if it gave one.
        if not self._pipe.poll(REPLY_TIMEOUT_SECONDS):
            raise EngineError(f"no answer in {REPLY_TIMEOUT_SECONDS} seconds")
        try:
            reply: Any = self._pipe.recv()
        except (EOFError, ConnectionResetError):
            self._process.join()
            raise EngineError(f"crashed with status {self._process.exitcode}") from None
        if isinstance(reply, EngineError):
            raise reply
        os.kill(pid, signal.SIGSTOP)
        result: T = reply
        return result

    def check(self) -> float:
        """Raises unless every output agrees with ONNX Runtime's, and gives the largest error."""
        outputs = self.call(Probe.outputs)
        if len(outputs) != len(self._answers):
            raise EngineError(f"gives {len(outputs)} outputs, not {len(self._answers)}")
        worst = 0.0
        for actual, (name, expected) in zip(outputs, self._answers.items(), strict=True):
            # ncnn and MNN do not keep axes of extent 1.
            error = relative_l2(actual.squeeze(), expected.squeeze())
            if error > self._tolerances[name]:
                raise EngineError(f"output {name} has a relative error of {error:.1e}")
            worst = max(worst, error)
        return worst
