import foveal
from bench.engines import Job, Run

VERSION = foveal.__version__


def load(job: Job) -> Run:
    model = foveal.load(
        job.path, threads=job.threads, cache_dir=job.cache_dir, precision=job.precision
    )
    return lambda: list(model.run(job.feed).values())
