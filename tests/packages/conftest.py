import shutil

import pytest
from main_job import ROOT

from tools import demo, photos


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """A folder outside the checkout, with ResNet-18, its labels, a photo and the examples."""
    folder = tmp_path_factory.mktemp("job")
    examples = (ROOT / "examples").glob("classify.*")
    for file in (*demo.prepare(ROOT / "build" / "demo"), *examples):
        shutil.copy(file, folder)
    shutil.copy(photos.photo_path(photos.CAT), folder / "cat.png")
    return folder
