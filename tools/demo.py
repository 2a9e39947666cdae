"""Classifies a photo with a ResNet-18 that the first run builds from downloaded weights.

Without the model hub, it runs the small classifier of clothes in examples/.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import foveal
from tools import photos, resnet
from tools.files import atomic

WEIGHTS_REPOSITORY = "timm/resnet18.a1_in1k"
LABELS_REPOSITORY = "microsoft/resnet-50"
SHIPPED = Path(__file__).parents[1] / "examples" / "fashion_mnist"


class DownloadError(Exception):
    pass


def download(repository: str, name: str) -> Path:
    print(f"Fetching {name} of {repository} from huggingface.co", file=sys.stderr)
    try:
        return Path(hf_hub_download(repository, name))
    except OSError as error:
        raise DownloadError(f"cannot download {name} of {repository}: {error}") from error


def prepare(folder: Path) -> tuple[Path, Path]:
    """The ONNX file and the file of class names, made unless they are in the folder already.

    The manual's examples also use the photo that this leaves there.
    """
    model, labels = folder / "resnet18.onnx", folder / "labels.txt"
    if not model.exists():
        tensors = load_file(download(WEIGHTS_REPOSITORY, "model.safetensors"))
        folder.mkdir(parents=True, exist_ok=True)
        resnet.build_resnet18(lambda name, _shape: tensors[name]).save(model)
    if not labels.exists():
        names = json.loads(download(LABELS_REPOSITORY, "config.json").read_bytes())["id2label"]
        with atomic(labels) as path:
            path.write_text("".join(f"{names[str(i)]}\n" for i in range(len(names))), "utf-8")
    if not (photo := folder / "cat.jpg").exists():
        foveal.write_image(photo, foveal.read_image(photos.photo_path(photos.CAT)), quality=95)
    return model, labels


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.demo", description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, default=photos.photo_path(photos.CAT))
    parser.add_argument("--foveal", default="build/release/foveal", help="the command to run")
    parser.add_argument("--folder", type=Path, default="build/demo", help="where the model is kept")
    args = parser.parse_args()
    try:
        model, labels = prepare(args.folder)
    except DownloadError as error:
        print(error, file=sys.stderr)
        print("The model hub cannot be reached, so a small model runs instead.", file=sys.stderr)
        model, labels = SHIPPED / "model.onnx", SHIPPED / "labels.txt"
        inputs = [str(SHIPPED / "boot.png"), "--std", "1"]
    else:
        inputs = [str(args.photo), "--size", "224"]
        inputs += ["--mean", ",".join(map(str, photos.IMAGENET_MEAN))]
        inputs += ["--std", ",".join(map(str, photos.IMAGENET_STD))]
    command = [args.foveal, "run", str(model), *inputs, "--labels", str(labels)]
    print(shlex.join(command), file=sys.stderr)
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
