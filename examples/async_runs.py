"""Awaits several runs of one model at once."""

import asyncio

import numpy as np

import foveal


async def main() -> None:
    builder = foveal.Builder()
    x = builder.input("x", np.float32, [1])
    builder.output("y", x * x)
    builder.finish()
    model = builder.compile()

    runs = [model.run_async({"x": [number]}, timeout=60) for number in (1, 2, 3)]
    for run in runs:
        outputs = await run
        print(f"{outputs['y'][0]:g}")


asyncio.run(main())
