"""The int8 models. ONNX Runtime's quantizer makes them, so that no file favours Foveal."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantType

from bench import zoo
from bench.zoo import Tensors
from tools.photos import VARIED, photo_batch

FIRST_PER_CHANNEL_OPSET = 13


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, calibration: Iterable[Tensors]) -> None:
        self._feeds = iter(calibration)

    def get_next(self) -> Tensors | None:
        return next(self._feeds, None)


def quantize_static(
    source: Path,
    target: Path,
    calibration: Iterable[Tensors],
    op_types: Sequence[str] | None = None,
) -> None:
    """QDQ with uint8 activations and int8 weights per channel, after the advised preparation."""
    model = onnx.load(source)
    if next(o.version for o in model.opset_import if not o.domain) < FIRST_PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, FIRST_PER_CHANNEL_OPSET)
    with tempfile.TemporaryDirectory() as folder:
        raised, prepared = Path(folder, "raised.onnx"), Path(folder, "prepared.onnx")
        onnx.save(model, raised)
        quantization.quant_pre_process(raised, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            target,
            _Reader(calibration),
            op_types_to_quantize=op_types,
            per_channel=True,
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )


def static(calibration: Callable[[], Iterable[Tensors]]) -> Callable[[Path], Tensors]:
    def build(path: Path) -> Tensors:
        original = zoo.FLOAT_ORIGINALS[path.stem]
        quantize_static(zoo.model_path(original), path, calibration())
        return zoo.load_feed(original)

    return build


def dynamic(path: Path) -> Tensors:
    """The form that ONNX Runtime advises for transformers."""
    original = zoo.FLOAT_ORIGINALS[path.stem]
    quantization.quantize_dynamic(zoo.model_path(original), path)
    return zoo.load_feed(original)


def _classifier_photos() -> Iterable[Tensors]:
    return ({"input": photo_batch([name], (224, 224))} for name in VARIED)


def _detector_photos() -> Iterable[Tensors]:
    return ({"input": photo_batch([name], (480, 640), 0, 1, bgr=True)} for name in VARIED)


RECIPES = {
    "resnet18_int8": static(_classifier_photos),
    "resnet50_int8": static(_classifier_photos),
    "mobilenet_v2_int8": static(_classifier_photos),
    "minilm_int8": dynamic,
    "yunet_int8": static(_detector_photos),
}
