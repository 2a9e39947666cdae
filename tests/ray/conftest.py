"""A cluster of two nodes on this machine, which speaks to no other host."""

import os
import tempfile
from pathlib import Path

import pytest

from tools import demo

ROOT = Path(__file__).parents[2]

PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # With statistics off, Ray still reports that they are off.
    "RAY_USAGE_STATS_REPORT_URL": "",
    # On any system, this makes nodes take the loopback address rather than look for a route out.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# Where Ray finds a TPU, it asks the cloud's metadata service about it.
NODE = {"num_cpus": 1, "num_gpus": 0, "resources": {"TPU": 0}, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="session")
def model_file():
    return demo.prepare(ROOT / "build" / "demo")[0]


@pytest.fixture(scope="session")
def cluster(model_file):
    # Ray's sockets need a shorter path than pytest gives.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, the head node asks three metadata services which cloud it is in.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        search_path = os.pathsep.join(map(os.path.abspath, os.getenv("PYTHONPATH", "").split(":")))
        places = {"HOME": home, "RAY_TMPDIR": home, "PYTHONPATH": search_path}
        for name, value in (PRIVATE | places).items():
            patch.setenv(name, value)
        # Ray reads its settings when it is imported.
        import ray.cluster_utils

        cluster = ray.cluster_utils.Cluster()
        try:
            cluster.add_node(include_dashboard=False, **NODE)
            cluster.add_node(**NODE)
            patch.setenv("RAY_ADDRESS", cluster.address)
            ray.init()
            yield ray
        finally:
            ray.shutdown()
            cluster.shutdown()
