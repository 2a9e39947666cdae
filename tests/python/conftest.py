import os
from pathlib import Path

import pytest

import foveal
from tools import demo


@pytest.fixture(scope="session")
def test_data():
    """The folder of models and images by others."""
    if "FOVEAL_TEST_DATA" not in os.environ:
        pytest.skip("FOVEAL_TEST_DATA is not set")
    return Path(os.environ["FOVEAL_TEST_DATA"])


@pytest.fixture(scope="session")
def build_folder():
    """Where the package under test was built, beside the command and the examples."""
    return Path(foveal.__file__).absolute().parents[2]


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """What `make demo` leaves behind."""
    folder = tmp_path_factory.mktemp("demo")
    try:
        demo.prepare(folder)
    except demo.DownloadError as error:
        pytest.skip(str(error))
    return folder
