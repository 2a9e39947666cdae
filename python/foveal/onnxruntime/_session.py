"""The inference session."""

import copy
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import foveal
from foveal._types import Source
from foveal.onnxruntime._binding import IOBinding, OrtValue
from foveal.onnxruntime._descriptions import ModelMetadata, NodeArg, describe
from foveal.onnxruntime._options import ALLOW_SPINNING, DATA_FOLDER, RunOptions, SessionOptions
from foveal.onnxruntime._providers import ProviderOptions, Providers, choose_providers, device_of

_NO_VERSION = 2**63 - 1  # What ONNX Runtime reports for a model that states none.


def _check_terminate(options: RunOptions | None) -> None:
    if options is not None and options.terminate:
        raise foveal.CancelledError("the run was ended by RunOptions.terminate")


class InferenceSession:
    """Runs a model from a path or from bytes. `model` is the `foveal.Model` behind it."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
        enable_fallback: bool = True,
    ) -> None:
        self._source = path_or_bytes
        self._options = copy.deepcopy(sess_options or SessionOptions())
        for option in ("enable_profiling", "optimized_model_filepath"):
            if getattr(self._options, option):
                warnings.warn(f"Foveal writes no file for SessionOptions.{option}", stacklevel=2)
        self._load(providers, provider_options)

    def _load(self, providers: Providers | None, options: ProviderOptions | None) -> None:
        chosen = choose_providers(providers, options)
        entries = self._options._entries
        threads = self._options.intra_op_num_threads
        self.model = foveal.load(
            self._source,
            threads=threads if threads > 0 else foveal.threads(),
            device=device_of(chosen),
            mode="power" if entries.get(ALLOW_SPINNING) == "0" else "latency",
            data_dir=entries.get(DATA_FOLDER) if isinstance(self._source, bytes) else None,
        )
        self._providers = chosen
        extents = self._options._named_extents
        self._inputs = [describe(port, extents) for port in self.model.inputs]
        self._outputs = [describe(port, extents) for port in self.model.outputs]
        self._output_names = [output.name for output in self._outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Gives the outputs that are named, or else all."""
        _check_terminate(run_options)
        results = self.model.run(input_feed, output_names or None)
        _check_terminate(run_options)
        return [results[name] for name in output_names or self._output_names]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error)` on another thread; `error` may be ""."""
        names = list(output_names or self._output_names)

        def report(future: foveal.Future) -> None:
            try:
                _check_terminate(run_options)
                results = future.result()
            except foveal.Error as error:
                callback([], user_data, str(error))
            else:
                callback([results[name] for name in names], user_data, "")

        self.model.run_async(input_feed, names, on_completion=report)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feeds = {name: value._content for name, value in input_dict_ort_values.items()}
        return [OrtValue(result) for result in self.run(output_names, feeds, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._targets:
            raise foveal.InvalidArgumentError("no output is bound")
        iobinding._deliver(self.run(list(iobinding._targets), iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: an input that has an initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        header = self.model.header
        if header["version"] is None:
            header["version"] = _NO_VERSION
        return ModelMetadata(**header, custom_metadata_map=self.model.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return copy.deepcopy(self._providers)

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Loads the model again, for the first of them that is available."""
        self._load(providers, provider_options)

    def end_profiling(self) -> str:
        """The name of no file. `model.profile` times the steps."""
        return ""

    def disable_fallback(self) -> None:
        """A run that fails is never tried again on another provider, whatever this says."""

    enable_fallback = disable_fallback
