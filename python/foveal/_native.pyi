from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from foveal._types import Port

version: str

class Model:
    @property
    def inputs(self) -> list[Port]: ...
    @property
    def outputs(self) -> list[Port]: ...
    @property
    def tensor_names(self) -> list[str]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    def run(
        self,
        feeds: Mapping[str, Any],
        outputs: Iterable[str] | None = None,
        *,
        check_finite: bool = False,
    ) -> dict[str, Any]: ...
    def inspect(
        self,
        shapes: Mapping[str, Sequence[int]] | None = None,
        *,
        feeds: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]: ...
    def profile(self, feeds: Mapping[str, Any], *, runs: int = 20) -> dict[str, Any]: ...

def cpu_target() -> str: ...
def threads() -> int: ...
def set_threads(threads: int) -> None: ...
def devices() -> list[tuple[str, str]]: ...
def load(
    source: str | bytes,
    threads: int,
    precision: str,
    device: str,
    cache_dir: str | None,
    data_dir: str | None,
) -> Model: ...
def read_image(source: str | bytes, max_pixels: int, keep_depth: bool, /) -> NDArray[Any]: ...
def preprocess(
    format: str,
    to: str,
    height: int,
    width: int,
    fit: str,
    layout: str,
    mean: Sequence[float],
    std: Sequence[float],
    /,
) -> Model: ...
