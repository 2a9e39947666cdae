"""Runs one model for long: from many threads over changing shapes, and across forks."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import foveal
from tools.accuracy import TOLERANCE, worst_error
from tools.reference import open_session, run_session
from tools.stress_models import residual_blocks

THREADS = 8
# Several times as many as a model keeps plans for.
SHAPES = 200
# A forked child that has not finished by then has hung.
PATIENCE_SECONDS = 60


class Soak:
    def __init__(self, folder: Path) -> None:
        path = folder / "soak.onnx"
        path.write_bytes(residual_blocks(3).SerializeToString())
        self.model = foveal.load(path, threads=2)
        generator = np.random.default_rng(0)
        sizes = generator.integers((1, 16, 1, 1), (3, 17, 33, 33), (SHAPES, 4)).tolist()
        self.feeds = [{"x": generator.standard_normal(size, np.float32)} for size in sizes]
        # It is large enough for both threads.
        self.feeds.append({"x": generator.standard_normal((1, 16, 96, 96), np.float32)})
        session = open_session(path)
        self.expected = [run_session(session, feed) for feed in self.feeds]

    def is_right(self, index: int) -> bool:
        return worst_error(self.model.run(self.feeds[index]), self.expected[index]) <= TOLERANCE

    def wrong_answers(self, runs: int, seed: int = 0) -> int:
        def share(thread: int) -> int:
            chosen = np.random.default_rng([seed, thread]).integers(0, SHAPES + 1, runs // THREADS)
            return sum(not self.is_right(index) for index in chosen)

        with ThreadPoolExecutor(THREADS) as pool:
            return sum(pool.map(share, range(THREADS)))

    def failed_forks(self, count: int) -> int:
        """Each child must answer rightly, and start its own worker for that."""
        with self._busy(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return sum(self._fork(index % SHAPES) != 0 for index in range(count))

    def _fork(self, index: int) -> int:
        if (child := os.fork()) != 0:
            return os.waitpid(child, 0)[1]
        try:
            signal.alarm(PATIENCE_SECONDS)
            is_right = self.is_right(index) and self.is_right(SHAPES)
            has_worker = len(list(Path("/proc/self/task").iterdir())) > 1
            adds = foveal.ops.add(np.ones(1 << 16), 1).min() == 2
            os._exit(0 if is_right and has_worker and adds else 1)
        finally:
            os._exit(2)

    @contextmanager
    def _busy(self) -> Iterator[None]:
        """Other threads plan and run meanwhile, so that forks catch them holding locks."""
        done = threading.Event()

        def keep_running() -> None:
            while not done.is_set():
                for feed in self.feeds[:50]:
                    self.model.run(feed)

        with ThreadPoolExecutor(2) as pool:
            workers = [pool.submit(keep_running) for _ in range(2)]
            try:
                yield
            finally:
                done.set()
        for worker in workers:
            worker.result()
