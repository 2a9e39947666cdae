"""Execution providers, as names for Foveal's devices."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import foveal

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    has_cuda = any(device.name.partition(":")[0] == "cuda" for device in foveal.devices())
    return [CUDA, CPU] if has_cuda else [CPU]


def get_device() -> str:
    return "GPU" if CUDA in get_available_providers() else "CPU"


def choose_providers(
    providers: Providers | None, options: ProviderOptions | None
) -> dict[str, dict[str, str]]:
    """Those that are there, in order and with their options. The CPU's is always among them."""
    entries: Sequence[Any] = providers or ()
    if isinstance(entries, str) or not isinstance(entries, Sequence):
        raise foveal.InvalidArgumentError(f"providers: expected a list, got {providers!r}")
    if options is not None and providers is not None:
        if len(options) != len(entries):
            raise foveal.InvalidArgumentError(
                f"provider_options: expected {len(entries)} dicts, got {len(options)}"
            )
        entries = list(zip(entries, options, strict=True))

    chosen: dict[str, dict[str, str]] = {}
    for entry in entries:
        match (entry, {}) if isinstance(entry, str) else entry:
            case (str(name), Mapping() as settings):
                if name == CPU or name in get_available_providers():
                    chosen.setdefault(name, {str(k): str(v) for k, v in settings.items()})
                else:
                    there = ", ".join(get_available_providers())
                    warnings.warn(f"{name} is not available; Foveal has {there}", stacklevel=4)
            case _:
                raise foveal.InvalidArgumentError(
                    f"providers: expected a name, or a name and a dict, got {entry!r}"
                )
    chosen.setdefault(CPU, {})
    return chosen


def device_of(providers: Mapping[str, Mapping[str, str]]) -> str:
    """The first provider's. What a device cannot run goes to the CPU."""
    name, settings = next(iter(providers.items()))
    if name == CPU:
        return "cpu"
    index = settings.get("device_id", "0")
    return "cuda" if index == "0" else f"cuda:{index}"
