"""Speech, files and pages, made from a seed. Their lengths and sizes vary with it."""

import gzip
import io
import json
import subprocess
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.signal import resample_poly

from bench.zoo import ROOT

WORDS = [word for word in (ROOT / "LICENSE").read_text().split() if word.isalpha()]


def _phrase(random: np.random.Generator, most_words: int) -> str:
    start = random.integers(len(WORDS) - most_words)
    return " ".join(WORDS[start : start + random.integers(1, most_words, endpoint=True)])


def speech(rate: int, seed: int) -> NDArray[np.float32]:
    """A few phrases with pauses between them, over faint noise."""
    random = np.random.default_rng(seed)
    parts = []
    for _ in range(random.integers(1, 5)):
        command = ["espeak-ng", "--stdout", "-s", str(random.integers(130, 200))]
        spoken = subprocess.check_output([*command, _phrase(random, 10)])
        with wave.open(io.BytesIO(spoken)) as file:
            samples = np.frombuffer(file.readframes(len(spoken)), "<i2") / 2**15
            parts.append(resample_poly(samples, rate, file.getframerate()))
        parts.append(np.zeros(random.integers(rate // 4, rate)))
    sound: NDArray[np.float64] = np.concatenate(parts)
    return (sound + random.normal(0, 0.003, len(sound))).astype(np.float32)


def page(seed: int) -> NDArray[np.uint8]:
    """Lines of text of many widths and heights, on paper of some size."""
    random = np.random.default_rng(seed)
    width, height = random.integers((500, 500), (1100, 900)).tolist()
    paper = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(paper)
    top = 20
    while top < height - 60:
        font = ImageFont.load_default(int(random.integers(16, 36)))
        draw.text((int(random.integers(10, 80)), top), _phrase(random, 8), "black", font)
        top += int(random.integers(50, 110))
    return np.asarray(paper)


def line(seed: int) -> NDArray[np.uint8]:
    """One line of text, cut out."""
    random = np.random.default_rng(seed)
    font, text = ImageFont.load_default(int(random.integers(16, 36))), _phrase(random, 8)
    _, _, right, bottom = font.getbbox(text)
    paper = Image.new("RGB", (int(right) + 12, int(bottom) + 12), "white")
    ImageDraw.Draw(paper).text((6, 4), text, "black", font)
    return np.asarray(paper)


def files(seed: int) -> list[bytes]:
    """Some of this project's sources and pages, and some data in common formats."""
    random = np.random.default_rng(seed)
    contents = []
    for folder, pattern in (("src", "*.cc"), ("src", "*.h"), ("bench", "*.py"), ("docs", "*.md")):
        paths: list[Path] = sorted((ROOT / folder).rglob(pattern))
        contents += [paths[i].read_bytes() for i in random.integers(len(paths), size=3)]
    rows = [(_phrase(random, 3), int(random.integers(1000))) for _ in range(50)]
    table = "\n".join(f"{name},{number}" for name, number in rows).encode()
    contents += [table, gzip.compress(table, mtime=0), json.dumps(dict(rows)).encode()]
    for kind in ("PNG", "JPEG", "GIF", "BMP"):
        Image.fromarray(page(seed)[:120]).save(encoded := io.BytesIO(), kind)
        contents.append(encoded.getvalue())
    return [*contents, random.bytes(3000)]
