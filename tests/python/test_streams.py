"""Streams and asynchronous runs. tests/cpp/threads has the rules of the queues themselves."""

import asyncio
import concurrent.futures
import gc
import os
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from onnx_cases import DEVICES, f32, load, parse

import foveal

PATIENCE = 60
DOUBLE = parse("g (float[n] x) => (float[n] y) { t = Neg(x) y = Add(x, x) }")
# The first becomes one step of a plan. The second has a shape that depends on data in every trip.
LOOP_BODIES = {
    "planned": "b = Add(a, x)",
    "staged": "s = Add(a, x) found = NonZero(s) b = Identity(s) size = Size(found) "
    "k = Cast<to = 1>(size) c = Add(b, k)",
}


def counting(body, device="cpu"):
    carried = "c" if "c =" in body else "b"
    text = f"""g (int64 trips, float[1] x) => (float[1] y) {{
        y = Loop(trips, , x) <body = body (int64 i, bool go, float[1] a) => (on, {carried}) {{
            on = Identity(go) {body}
        }}>
    }}"""
    return load(parse(text), device)


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_a_run_gives_its_outputs_to_the_future_and_the_callback():
    seen = []
    stream = foveal.Stream()
    run = load(DOUBLE).run_async(
        {"x": f32(1, 2)},
        ["t", "y"],
        stream=stream,
        on_completion=lambda done: seen.append((done.token, done.result()["t"].tolist())),
        token="first",
    )
    stream.synchronize()
    assert seen == [("first", [-1, -2])]
    assert run.result()["y"].tolist() == [2, 4]
    assert not run.cancel()


def test_runs_can_be_awaited():
    model = load(DOUBLE)

    async def main():
        return await asyncio.gather(*(model.run_async({"x": f32(i)}) for i in range(20)))

    assert [outputs["y"][0] for outputs in asyncio.run(main())] == list(range(0, 40, 2))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("body", LOOP_BODIES.values(), ids=LOOP_BODIES)
def test_an_endless_loop_stops_and_the_model_still_runs(body, device):
    model = counting(body, device)
    endless = {"trips": 2**40, "x": f32(1)}
    with pytest.raises(foveal.TimedOutError):
        model.run_async(endless, timeout=0.05).result(PATIENCE)

    run = model.run_async(endless)
    time.sleep(0.05)
    assert run.cancel()
    assert concurrent.futures.wait([run], PATIENCE).done == {run}
    with pytest.raises(foveal.CancelledError):
        run.result()
    short = {"trips": 3, "x": f32(1)}
    assert model.run_async(short).result()["y"] == (4 if body == LOOP_BODIES["planned"] else 7)


def test_cancelling_the_awaiting_task_stops_the_run():
    stream = foveal.Stream()
    model = counting(LOOP_BODIES["planned"])
    run = model.run_async({"trips": 2**40, "x": f32(1)}, stream=stream)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(run, 0.05))
    stream.record().result(PATIENCE)
    assert run.cancelled()


def test_plans_chain_across_streams_and_a_cancelled_one_writes_nothing():
    x, y, spared = np.ones(8, np.float32)[::2], np.zeros(4, np.float32), np.zeros(4, np.float32)
    strided, dense = foveal.plan(foveal.ops.add, x, x), foveal.plan(foveal.ops.add, y, y)
    first, second = foveal.Stream(), foveal.Stream()
    gate = threading.Event()
    start = foveal.register_operator(
        "test.Wait", lambda x: gate.wait(PATIENCE) * x, shape=lambda x: x
    )
    held = foveal.plan(start, y).run_async(y, stream=first)
    workspace = bytearray(strided.workspace_bytes)
    second.wait(strided.run_async(x, x, out=y, workspace=workspace, stream=first))
    assert strided.run_async(x, x, out=spared, stream=first).cancel()
    total = dense.run_async(y, y, stream=second)
    gate.set()
    assert total.result(PATIENCE).tolist() == [4] * 4
    first.synchronize()
    assert not spared.any()
    assert total.seconds_since(held) > 0


def test_pending_work_holds_its_inputs_and_then_lets_go():
    stream, x = foveal.Stream(), f32(1)
    blocker = counting(LOOP_BODIES["planned"]).run_async(
        {"trips": 2**40, "x": x + 0}, stream=stream
    )
    run, watched = load(DOUBLE).run_async({"x": x}, stream=stream), weakref.ref(x)
    end = stream.record()
    del stream, x
    gc.collect()
    assert watched() is not None
    blocker.cancel()
    end.result(PATIENCE)
    assert run.result()["y"] == 2
    assert watched() is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"timeout": -1}, "0 seconds or more"),
        ({"timeout": float("nan")}, "0 seconds or more"),
        ({"timeout": "soon"}, "timeout: expected seconds"),
        ({"stream": 1}, "stream: expected a Stream"),
        ({"on_completion": 1}, "on_completion"),
        ({"outputs": ["z"]}, "'z'"),
    ],
)
def test_bad_options_are_refused_at_once(options, words):
    with pytest.raises(foveal.InvalidArgumentError, match=words):
        load(DOUBLE).run_async({"x": f32(1)}, **options)


def test_the_interpreter_may_leave_with_work_pending():
    script = """
import time, numpy as np, foveal
slow = foveal.register_operator("test.Slow", lambda x: time.sleep(0.2) or x, shape=lambda x: x)
x = np.ones(4)
plan, stream = foveal.plan(slow, x), foveal.Stream()
runs = [plan.run_async(x, stream=where) for where in (stream, None) * 500]
stream.record(on_completion=lambda end: print("cancelled", end.cancelled()))
"""
    result = python("-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "cancelled True\n", "")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Python's, on forking with threads.
def test_a_forked_child_has_its_own_queue():
    model, stream = load(DOUBLE), foveal.Stream()
    model.run_async({"x": f32(1)}).result()
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(foveal.InvalidArgumentError, match="fork"):
                stream.synchronize()
            status = int(model.run_async({"x": f32(2)}).result(PATIENCE)["y"][0])
        finally:
            os._exit(status)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4


def test_the_examples(build_folder):
    assert python(Path(__file__).parents[2] / "examples/async_runs.py").stdout == "1\n4\n9\n"
    printed = subprocess.check_output([build_folder / "examples/async_runs"], text=True)
    assert printed == "frame 0 ended\nframe 1 ended\nframe 2 ended\n1\n4\n9\n"
