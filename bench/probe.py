"""The measurements that are taken inside an engine's own process."""

import importlib
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Job


def status_bytes(field: str) -> int:
    match = re.search(rf"^{field}:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE)
    assert match, f"the kernel does not report {field}"
    return 1024 * int(match[1])


class Probe:
    """Loads a model and runs it once, noting the time and the memory that this takes."""

    def __init__(self, engine: str, job: Job) -> None:
        self._module = importlib.import_module(f"bench.engines.{engine}")
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present size.
        self._resident_before = status_bytes("VmRSS")
        start = time.perf_counter()
        self._run = self._module.load(job)
        self._run()
        self._first_result = time.perf_counter() - start

    def version(self) -> str:
        return str(self._module.VERSION)

    def outputs(self) -> list[NDArray[Any]]:
        return [np.array(output) for output in self._run()]

    def startup(self) -> tuple[float, int]:
        """Seconds from the file to the first result, and the bytes added to the peak so far."""
        return self._first_result, status_bytes("VmHWM") - self._resident_before

    def latencies(self, seconds: float) -> list[float]:
        """Runs back to back. The first run refills the caches, and counts only if it is alone."""
        marks = [time.perf_counter()]
        while marks[-1] - marks[0] < seconds:
            self._run()
            marks.append(time.perf_counter())
        samples: list[float] = np.diff(marks).tolist()
        return samples[1:] or samples

    def core_share(self, runs: int, period: float) -> float:
        """CPU time over wall time, all threads together, when a run starts every `period`."""
        time.sleep(period)
        start, cpu_start = time.perf_counter(), time.process_time()
        for index in range(1, runs + 1):
            self._run()
            time.sleep(max(0.0, start + index * period - time.perf_counter()))
        return (time.process_time() - cpu_start) / (time.perf_counter() - start)
