"""`make demo` recognises a cat, needs the model hub only once, and says so when that is away."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CATS = ("tabby", "tiger cat", "Egyptian cat")


def run_offline(folder, tmp_path):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "tools.demo", "--folder", folder]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_a_second_run_sees_a_cat_without_the_hub(demo_folder, tmp_path):
    result = run_offline(demo_folder, tmp_path)
    assert result.returncode == 0, result.stderr
    labels = (demo_folder / "labels.txt").read_text().splitlines()
    printed = [label for line in result.stdout.splitlines() for label in labels if label in line]
    assert printed[0].startswith(CATS)


def test_a_first_run_without_the_hub_says_so_and_runs_the_shipped_model(tmp_path):
    result = run_offline(tmp_path / "demo", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "ankle boot" in result.stdout.splitlines()[0]
    assert "The model hub cannot be reached" in result.stderr
    assert "cannot download model.safetensors of timm/resnet18.a1_in1k" in result.stderr
    assert "Traceback" not in result.stderr
