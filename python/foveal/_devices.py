"""What can be learnt of the devices."""

import json
from typing import Any

from foveal import _native
from foveal._types import Device


def devices() -> list[Device]:
    """The devices that models can run on. The first call loads every back end."""
    return [Device(*device) for device in _native.devices()]


def absent_backends() -> dict[str, str]:
    """Why each of the other back ends has no device here."""
    return {name: reason for name, reason, _, _ in _native.absent_backends()}


def check_device(device: str) -> dict[str, Any]:
    """Runs a list of cases on the device and on the plain evaluator, and reports on each."""
    report: dict[str, Any] = json.loads(_native.check_device(device))
    return report
