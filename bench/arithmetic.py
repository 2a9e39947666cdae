"""How much arithmetic a model holds, and how much a core can do."""

import math
import subprocess
import tempfile
from pathlib import Path

import onnx


def direct_flops(path: Path) -> int:
    """Twice the multiply-adds in the convolutions and matrix products of a fixed-shape model."""
    graph = onnx.load(path).graph  # The exporter records the shape of every value.
    shapes: dict[str, list[int]] = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        shapes[value.name] = [dim.dim_value for dim in value.type.tensor_type.shape.dim]

    def terms_per_output(node: onnx.NodeProto) -> int:
        if node.op_type == "Conv":
            return math.prod(shapes[node.input[1]][1:])
        transposed = any(a.name == "transA" and a.i for a in node.attribute)
        return shapes[node.input[0]][0 if transposed else -1]

    products = (node for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul"))
    return 2 * sum(math.prod(shapes[node.output[0]]) * terms_per_output(node) for node in products)


def avx2_peak_flops() -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "fma_peak")
        source = Path(__file__).with_name("fma_peak.c")
        subprocess.run(["cc", "-O2", "-mavx2", "-mfma", source, "-o", program], check=True)
        return float(subprocess.check_output([program]))
