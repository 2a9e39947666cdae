"""Compiles the C of many models into one program, and runs it here or on an emulated Cortex-M."""

import math
import os
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import foveal

HERE = Path(__file__).absolute().parent
STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")


@dataclass(frozen=True)
class Machine:
    compiler: Sequence[str]
    linking: Sequence[str] = ()
    emulator: Sequence[str] = ()


def cortex_m(board: str, *flags: str) -> Machine:
    """Files and output go through semihosting."""
    return Machine(
        ["arm-none-eabi-gcc", "-O2", "-mthumb", *flags],
        [str(HERE / "cortex_m.c"), "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0"],
        f"qemu-system-arm -M {board} -nographic -nic none -semihosting -icount 0 -kernel".split(),
    )


SANITIZED = Machine(["gcc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"])
CORTEX_M4 = cortex_m("mps2-an386", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
CORTEX_M7 = cortex_m("mps2-an500", "-mcpu=cortex-m7", "-mfloat-abi=hard", "-mfpu=fpv5-d16")


@dataclass
class Outcome:
    report: dict[str, Any]
    outputs: list[NDArray[Any]]
    status: int
    instructions: int  # These two only on a Cortex-M.
    stack_bytes: int


def _bytes_of(port: Mapping[str, Any]) -> int:
    return int(math.prod(port["shape"]) * np.dtype(port["dtype"]).itemsize)


def _output_of(command: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed in {folder}:\n{done.stderr[:4000]}")
    return done.stdout


class Batch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reports: dict[str, dict[str, Any]] = {}

    def add(
        self,
        model: foveal.Model,
        feed: Mapping[str, Any],
        built_in: Sequence[str] = (),
        **options: Any,
    ) -> dict[str, Any]:
        """Emits the model for the shapes in `feed`, with the inputs `built_in` as constants."""
        name = f"model{len(self._reports)}"
        values = {key: feed[key] for key in built_in}
        shapes = {k: v.shape for k, v in feed.items() if k not in values and hasattr(v, "shape")}
        report = foveal.emit_c(
            model, self._folder / name, name=name, shapes=shapes, values=values, **options
        )
        inputs, ports = report["inputs"], report["inputs"] + report["outputs"]
        content = b"".join(np.asarray(feed[port["name"]]).tobytes() for port in inputs)
        (self._folder / f"{name}.in").write_bytes(content)
        arguments = "".join(f", arrays[{index}]" for index in range(len(ports)))
        (self._folder / f"{name}.c").write_text(f"""
            #include "{name}/{name}.c"
            #include "{name}/{name}_weights.c"
            #include "harness.h"
            static int run(void *arena, void **arrays) {{ return {name}_run(arena{arguments}); }}
            static const size_t bytes[] = {{{", ".join(str(_bytes_of(port)) for port in ports)}}};
            const struct model {name} = {{
                "{name}", run, {name.upper()}_ARENA_BYTES, {len(inputs)}, {len(ports)}, bytes}};
        """)
        self._reports[name] = report
        return report

    def run(self, machine: Machine = SANITIZED) -> list[Outcome]:
        """In the order in which the models were added. Any warning is an error."""
        names = list(self._reports)
        (self._folder / "models.c").write_text(f"""
            #include "harness.h"
            extern const struct model {", ".join(names)};
            const struct model *const models[] = {{&{", &".join(names)}, NULL}};
        """)
        compiler = [*machine.compiler, *STRICT, f"-I{HERE}"]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda n: _output_of([*compiler, "-c", f"{n}.c"], self._folder), names))
        parts = [str(HERE / "harness.c"), "models.c", *(f"{name}.o" for name in names)]
        _output_of([*compiler, *parts, *machine.linking, "-lm", "-o", "harness"], self._folder)
        lines = _output_of([*machine.emulator, "./harness"], self._folder).splitlines()
        return [
            Outcome(self._reports[name], self._outputs(name), *map(int, line.split()))
            for name, line in zip(names, lines, strict=True)
        ]

    def _outputs(self, name: str) -> list[NDArray[Any]]:
        with (self._folder / f"{name}.out").open("rb") as file:
            return [
                np.frombuffer(file.read(_bytes_of(port)), port["dtype"]).reshape(port["shape"])
                for port in self._reports[name]["outputs"]
            ]
