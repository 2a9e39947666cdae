import os
from pathlib import Path

import pytest

import foveal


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
