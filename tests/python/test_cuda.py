"""The CUDA back end without a GPU, on tests/cpp/drivers/mock_cuda, and vendors' missing libraries.

A process loads a vendor's library once, so each test has its own.
"""

import ctypes
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx_cases import normal, parse
from training_models import batch_for, transformer

import foveal
from tools.accuracy import TOLERANCE, worst_error

DRIVER, NVRTC, CUBLAS, CUDNN = "libcuda.", "libnvrtc.", "libcublasLt.", "libcudnn."
VERSIONED = {
    DRIVER: ["so.1"],
    NVRTC: ["so.12", "so.13"],
    CUBLAS: ["so.12", "so.13"],
    CUDNN: ["so.9"],
}
NV12 = np.random.default_rng(0).integers(0, 256, (72, 64), np.uint8)


@pytest.fixture
def machine(tmp_path, build_folder):
    """Gives the environment in which some libraries are the mock, and others cannot be loaded."""
    mock = build_folder / "mock_cuda" / "libmock_cuda.so"
    if not mock.exists():
        pytest.skip("the CUDA back end was not built: it needs the CUDA toolkit")

    def environment(mocked=(), missing=(), **settings):
        for library in (*mocked, *missing):
            for version in VERSIONED[library]:
                path = tmp_path / (library + version)
                path.unlink(missing_ok=True)
                path.symlink_to(mock) if library in mocked else path.touch()
        return os.environ | {"LD_LIBRARY_PATH": str(tmp_path)} | settings

    return environment


def in_process(environment, function, *arguments):
    """Calls a function of this module, and gives its result."""
    script = f"""import json, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
print(json.dumps(__import__("test_cuda").{function.__name__}(*{arguments!r})))"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def mock_count(event):
    return ctypes.CDLL("libcuda.so.1").mock_cuda_count(event.encode())


def why_absent(environment, backend, build_folder):
    words = [build_folder / "foveal", "devices", "--absent", "--json"]
    return json.loads(subprocess.check_output(words, env=environment))[backend]


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ({"missing": [DRIVER]}, "libcuda.so.1"),
        ({"mocked": [DRIVER], "missing": [NVRTC]}, "libnvrtc.so.1"),
        ({"mocked": [DRIVER], "MOCK_CUDA_FAULT": "no device"}, "CUDA_ERROR_NO_DEVICE"),
        ({"mocked": [DRIVER], "MOCK_CUDA_FAULT": "old driver"}, "for CUDA 11, and 12 or later"),
    ],
)
def test_what_cuda_lacks_is_named(machine, build_folder, setup, reason):
    assert reason in why_absent(machine(**setup), "cuda", build_folder)


@pytest.mark.parametrize(
    ("variable", "reason"),
    [
        ("LD_LIBRARY_PATH", "cannot load the OpenCL loader: "),
        ("OCL_ICD_VENDORS", "no OpenCL driver"),
    ],
)
def test_what_opencl_lacks_is_named(tmp_path, build_folder, variable, reason):
    if not (build_folder / "libfoveal_backend_opencl.so").exists():
        pytest.skip("the OpenCL back end was not built: it needs the headers")
    (tmp_path / "libOpenCL.so.1").touch()
    message = why_absent(os.environ | {variable: str(tmp_path)}, "opencl", build_folder)
    assert reason in message
    assert "libOpenCL.so.1" in message


def run_a_network():
    """Gives the error against the CPU, and what the mock saw."""
    model = parse(
        """g(float[2, 4, 9, 7] x) => (y) {
            a = Conv <pads = [1, 1, 1, 1]> (x, first, bias)
            b = Relu (a)
            c = Conv (b, second, bias)
            d = Add (c, b)
            e = Relu (d)
            f = Flatten (e)
            g = Gemm <transB = 1> (f, head, bias)
            y = Softmax (g)
        }""",
        first=normal(8, 4, 3, 3) / 6,
        second=normal(8, 8, 1, 1) / 3,
        head=normal(8, 504) / 20,
        bias=normal(8),
    ).SerializeToString()
    on_cuda, on_cpu = foveal.load(model, device="cuda"), foveal.load(model)
    feeds = [{"x": normal(2, 4, 9, 7) * scale} for scale in (1, 2, 3)]
    error = max(worst_error(on_cuda.run(feed), on_cpu.run(feed)) for feed in feeds)
    return error, [mock_count(each) > 0 for each in ("graph launches", "products", "convolutions")]


@pytest.mark.parametrize(
    ("missing", "use", "has_products"),
    [([], "always", True), ([CUDNN], "always", True), ([CUBLAS], "always", False), ([], "", False)],
    ids=["both", "no_cudnn", "no_cublas", "too_small"],
)
def test_a_network_runs_with_the_libraries_that_there_are(machine, missing, use, has_products):
    mocked = [library for library in VERSIONED if library not in missing]
    environment = machine(mocked, missing, FOVEAL_CUDA_LIBRARIES=use)
    error, (graphs, products, convolutions) = in_process(environment, run_a_network)
    assert error <= TOLERANCE
    assert (graphs, products) == (True, has_products)
    assert not convolutions or (use and not missing)


def test_the_check_passes_with_cudas_kernels_compiled_for_the_host(machine, build_folder):
    words = [build_folder / "foveal", "devices", "--check", "cuda"]
    environment = machine(VERSIONED, FOVEAL_CUDA_LIBRARIES="always")
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def pass_through_dlpack():
    tensor = foveal.to_device(NV12, "cuda")
    shared = foveal.from_dlpack(tensor)
    foveal.ops.bitwise_not(tensor, out=tensor)
    return shared.device, bool((shared.numpy() == ~NV12).all())


def test_dlpack_shares_the_drivers_memory(machine):
    assert in_process(machine(VERSIONED), pass_through_dlpack) == ["cuda:0", True]


def compile_all(models, precision):
    """Runs each job once, and gives how many cubins it took. Their kernels are not executed."""
    preprocess = foveal.Preprocess(format="nv12", size=32, fit="letterbox", device="cuda")
    tokens = transformer()
    sources = [
        (tokens.SerializeToString(), batch_for(tokens)[0]),
        (Path(models, "yunet_n_dynamic.onnx"), {"input": normal(1, 3, 96, 128)}),
        (Path(models, "fastestdet_coco.onnx"), {"input.1": normal(1, 3, 352, 352)}),
    ]
    preprocess(NV12)
    counts = [mock_count("cubins")]
    for source, feed in sources:
        foveal.load(source, device="cuda", precision=precision).run(feed)
        counts.append(mock_count("cubins") - sum(counts))
    return counts


def test_nvrtc_compiles_every_kernel(machine, test_data):
    environment = machine([DRIVER], FOVEAL_CUDA_LIBRARIES="never")

    def cubins(capability, precision):
        settings = environment | {"MOCK_CUDA_CAPABILITY": capability}
        return in_process(settings, compile_all, str(test_data / "models"), precision)

    with ThreadPoolExecutor(2) as pool:
        for counts in pool.map(cubins, ["75", "90"] * 2, ["f32", "f32", "fast", "fast"]):
            assert all(counts)


def compile_a_network():
    run_a_network()
    return {kind: mock_count(kind) for kind in ("cubins", "PTX modules", "convolutions")}


def test_a_device_newer_than_nvrtc_gets_ptx(machine):
    settings = {"MOCK_CUDA_CAPABILITY": "990", "FOVEAL_CUDA_LIBRARIES": "always"}
    seen = in_process(machine([DRIVER, CUBLAS, CUDNN], **settings), compile_a_network)
    # One is the epilogue that follows cuDNN, where the back end was built with its headers.
    assert (seen["cubins"], seen["PTX modules"]) == (0, 1 + (seen["convolutions"] > 0))
