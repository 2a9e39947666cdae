from foveal.onnxruntime._binding import IOBinding, OrtValue
from foveal.onnxruntime._session import InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
