"""Others' packages, unmodified, on ONNX Runtime and on `foveal.onnxruntime`."""
