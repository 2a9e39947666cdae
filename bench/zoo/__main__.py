"""Builds the named models, replacing any earlier build."""

import argparse
import shutil

import numpy as np
import torch

from bench import zoo
from bench.zoo.recipes import RECIPES
from tools.files import atomic


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.zoo", description=__doc__)
    parser.add_argument("names", nargs="+", choices=zoo.NAMES, metavar="NAME")
    for name in parser.parse_args().names:
        print(f"Building {zoo.model_path(name)}", flush=True)
        shutil.rmtree(zoo.derived_folder(name), ignore_errors=True)
        torch.manual_seed(0)
        with atomic(zoo.model_path(name)) as path:
            feed = RECIPES[name](path)
        # The feed goes last, because it marks the model as built.
        with atomic(zoo.feed_path(name)) as path:
            np.savez(path, allow_pickle=False, **feed)


main()
