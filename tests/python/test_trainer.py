"""The trainer: its gradients, optimizers and options, and the files that it writes."""

import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from onnx_cases import f32, load, normal, parse, run_onnx_runtime
from training_models import (
    batch_for,
    cnn,
    constants_of,
    loss_function,
    recurrent,
    transformer,
    weights,
)

import foveal
from foveal import SGD, Adam, AdamW, ops


def trainer_of(model, optimizer=None, loss="cross_entropy", **options):
    return foveal.Trainer(model.SerializeToString(), loss, optimizer or SGD(0.1), **options)


def saved(trainer, folder):
    trainer.save(folder / "saved.onnx")
    return onnx.load(folder / "saved.onnx")


def assert_weights(actual, expected, tolerance=1e-5):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, tolerance, tolerance, err_msg=name)


def gradients_of(model, batch, **options):
    trainer = trainer_of(model, SGD(1), **options)
    before = trainer.weights()
    trainer.step(*batch)
    return {name: before[name] - after for name, after in trainer.weights().items()}


@pytest.mark.parametrize(
    ("make", "samples", "untrained"),
    [
        (cnn, 4, {"bn_mean", "bn_variance", "zero", "six", "ratio", "shape"}),
        (cnn, 100, {"bn_mean", "bn_variance", "zero", "six", "ratio", "shape"}),
        (transformer, 3, {"by_head", "mask"}),
        (transformer, 400, {"by_head", "mask"}),
        (recurrent, 3, {"first"}),
    ],
)
def test_a_step_follows_finite_differences(make, samples, untrained):
    """The larger batches have activations that are computed again rather than kept."""
    model = make()
    batch, start = batch_for(model, samples), constants_of(model)
    loss = loss_function(model, *batch)
    assert trainer_of(model).step(*batch) == pytest.approx(loss({}), rel=1e-5)
    gradients = gradients_of(model, batch)
    assert gradients.keys() == start.keys() - untrained
    for name, gradient in gradients.items():
        direction = normal(*gradient.shape, dtype=np.float64) * 1e-7
        slope = (loss({name: start[name] + direction}) - loss({name: start[name] - direction})) / 2
        assert (gradient * direction).sum() == pytest.approx(slope, rel=2e-3, abs=1e-12), name


LINE = parse(
    "line (float[batch, 3] x) => (float[batch, 2] y) { y = MatMul (x, w) }", **weights(w=(3, 2))
)
POINTS, TARGETS = normal(8, 3), normal(8, 2)


def next_by_pytorch_rules(optimizer, w, g, state, step):
    if isinstance(optimizer, AdamW):
        w = w * (1 - optimizer.lr * optimizer.weight_decay)
    else:
        g = g + optimizer.weight_decay * w
    if isinstance(optimizer, SGD):
        state[0] = optimizer.momentum * state[0] + (1 - optimizer.dampening * (step > 1)) * g
        return w - optimizer.lr * (
            g + optimizer.momentum * state[0] if optimizer.nesterov else state[0]
        )
    for i, beta in enumerate(optimizer.betas):
        state[i] = beta * state[i] + (1 - beta) * g ** (i + 1)
    mean, squares = (state[i] / (1 - beta**step) for i, beta in enumerate(optimizer.betas))
    return w - optimizer.lr * mean / (np.sqrt(squares) + optimizer.eps)


@pytest.mark.parametrize("clip_norm", [None, 0.3])
@pytest.mark.parametrize(
    "optimizer",
    [
        SGD(0.1, weight_decay=0.1),
        SGD(0.1, momentum=0.9, dampening=0.3),
        SGD(0.1, momentum=0.9, nesterov=True, weight_decay=0.01),
        Adam(0.1, weight_decay=0.1),
        AdamW(0.1, betas=(0.5, 0.9), eps=0.01, weight_decay=0.2),
    ],
)
def test_optimizers(optimizer, clip_norm):
    trainer = trainer_of(LINE, optimizer, "mse", clip_norm=clip_norm, loss_scale=1024)
    w, state = constants_of(LINE)["w"].astype(np.float64), [0, 0]
    for step in range(1, 6):
        trainer.step({"x": POINTS}, TARGETS)
        g = 2 * POINTS.T @ (POINTS @ w - TARGETS) / TARGETS.size
        assert trainer.last_step.gradient_norm == pytest.approx(np.linalg.norm(g), rel=1e-4)
        g *= min(1, (clip_norm or np.inf) / np.linalg.norm(g))
        w = next_by_pytorch_rules(optimizer, w, g, state, step)
    assert_weights(trainer.weights(), {"w": w}, 1e-4)


SCORES = POINTS @ constants_of(LINE)["w"]
SHARES = np.abs(TARGETS) / np.abs(TARGETS).sum(1, keepdims=True)
LOGS = SCORES - np.log(np.exp(SCORES).sum(1, keepdims=True))
CLASSES = np.array([0, 1, -100, 1, 0, 0, -100, 1])
DISTANCES = np.abs(SCORES - TARGETS)


@pytest.mark.parametrize(
    ("loss", "labels", "options", "expected"),
    [
        ("cross_entropy", SHARES, {}, -(SHARES * LOGS).sum(1)),
        ("cross_entropy", CLASSES, {}, -LOGS[CLASSES >= 0, CLASSES[CLASSES >= 0]]),
        ("cross_entropy", [1] * 8, {"label_smoothing": 0.2}, -LOGS @ [0.1, 0.9]),
        ("sigmoid_cross_entropy", SHARES, {}, np.log1p(np.exp(SCORES)) - SHARES * SCORES),
        ("mse", TARGETS.astype(np.float64), {}, DISTANCES**2),
        ("smooth_l1", TARGETS, {}, np.where(DISTANCES < 1, DISTANCES**2 / 2, DISTANCES - 0.5)),
        ("output", None, {}, SCORES),
    ],
)
def test_losses(loss, labels, options, expected):
    trainer = trainer_of(LINE, loss=loss, **options)
    assert trainer.evaluate({"x": POINTS}, labels).loss == pytest.approx(expected.mean(), abs=1e-5)
    assert trainer.step({"x": POINTS}, labels) == pytest.approx(expected.mean(), abs=1e-5)
    assert trainer.evaluate({"x": POINTS}, labels).loss < expected.mean()


def test_a_final_softmax_is_not_taken_twice():
    batch = batch_for(cnn())
    assert_weights(gradients_of(cnn(after="Softmax"), batch), gradients_of(cnn(), batch))


def test_accumulated_batches_are_one_batch():
    (feed, labels), whole = batch_for(transformer(), 6), trainer_of(transformer(), Adam(0.01))
    in_parts = trainer_of(transformer(), Adam(0.01), accumulate=3)
    for _ in range(2):
        whole.step(feed, labels)
        for part in range(3):
            in_parts.step({"x": feed["x"][part::3]}, labels[part::3])
            assert in_parts.last_step.updated == (part == 2)
    assert_weights(in_parts.weights(), whole.weights(), 1e-4)


@pytest.mark.parametrize("accumulate", [1, 2])
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_step_that_is_not_finite_harms_nothing(poison, accumulate, tmp_path):
    feed, labels = batch_for(cnn())
    spoilt = {"x": feed["x"].copy()}
    spoilt["x"][1, 2, 3, 4] = poison
    hit, spared = (trainer_of(cnn(), AdamW(0.01), accumulate=accumulate) for _ in range(2))
    for given in [spoilt, feed][:accumulate]:
        hit.step(given, labels)
        assert hit.last_step.skipped
    for _ in range(2 * accumulate):
        assert hit.step(feed, labels) == spared.step(feed, labels)
    assert saved(hit, tmp_path) == saved(spared, tmp_path)
    assert (hit.progress.overflowed, hit.progress.skipped_updates) == (True, 1)
    hit.clear_overflow()
    assert not hit.progress.overflowed


def test_the_loss_scale_falls_until_the_gradients_fit():
    trainer = trainer_of(LINE, loss="mse", loss_scale="dynamic")
    while trainer.progress.updates == 0:
        trainer.step({"x": POINTS}, 1e17 * TARGETS)
    assert trainer.progress.loss_scale == 65536 / 2**trainer.progress.skipped_updates < 65536


def test_a_float16_model_has_float32_weights_in_training():
    half = parse(
        "half (float16[batch, 3] x) => (float16[batch, 2] y) { y = MatMul (x, w) }",
        w=constants_of(LINE)["w"].astype(np.float16),
    )
    trainer = trainer_of(half, SGD(1e-6), "mse", loss_scale="dynamic")
    feed, before = {"x": POINTS.astype(np.float16)}, trainer.weights()["w"]
    # Each update is far below float16's spacing, and adds up in the float32 weights.
    for _ in range(100):
        trainer.step(feed, 100 * TARGETS)
    assert (trainer.weights()["w"] != before).all()


def test_running_statistics_follow_the_batches(tmp_path):
    (feed, labels), start = batch_for(cnn()), constants_of(cnn())
    maps = load(cnn()).run(feed, ["c1"])["c1"]
    for options, share in (({}, 0.1), ({"freeze_statistics": True}, 0), ({"freeze": "bn_*"}, 0)):
        trainer = trainer_of(cnn(), **options)
        trainer.step(feed, labels)
        found = constants_of(saved(trainer, tmp_path))
        for name, now in (
            ("bn_mean", maps.mean((0, 2, 3))),
            ("bn_variance", maps.var((0, 2, 3), ddof=1)),
        ):
            np.testing.assert_allclose(found[name], start[name] * (1 - share) + now * share, 1e-5)


def test_dropout_repeats_by_its_seed_and_shares_its_mask_with_the_gradient():
    model = parse(
        "drop (float[batch, 4000] x) => (float[batch, 4000] y) "
        "{ scaled = PRelu (x, w)  y = Dropout (scaled, ratio) }",
        w=np.ones(4000, np.float32),
        ratio=np.float32(0.25),
    )
    batch = {"x": -np.ones((1, 4000), np.float32)}, None

    def kept(**options):
        return gradients_of(model, batch, loss="output", **options)["w"] != 0

    assert kept().mean() == pytest.approx(0.75, abs=0.03)
    assert (kept() == kept()).all()
    assert (kept() & kept(seed=1)).mean() == pytest.approx(0.75**2, abs=0.03)
    assert kept(dropout=False).all()
    trainer = trainer_of(model, SGD(0), "output")
    assert trainer.step(*batch) == pytest.approx(-kept().mean() / 0.75)
    assert trainer.step(*batch) != trainer.step(*batch)
    assert trainer.evaluate(*batch).loss == -1


def test_frozen_layers_stay_and_keep_no_activations(tmp_path):
    batch = batch_for(cnn(), 256)
    whole, head = trainer_of(cnn()), trainer_of(cnn(), train="head_*")
    assert head.weights().keys() == {"head_weight", "head_bias"}
    assert (
        trainer_of(cnn(), freeze=["stem*", "bn_*", "d*"]).weights().keys() == head.weights().keys()
    )
    whole.step(*batch)
    head.step(*batch)
    assert head.progress.workspace_bytes < whole.progress.workspace_bytes * 0.6
    before, after = constants_of(cnn()), constants_of(saved(head, tmp_path))
    assert {name for name in before if (before[name] != after[name]).any()} == head.weights().keys()


@pytest.mark.parametrize("model", [cnn(after="Softmax"), cnn(batch=1), transformer()])
def test_a_new_head_learns_and_runs_in_onnx_runtime(model, tmp_path):
    feed, labels = batch_for(model, 12)
    trainer = trainer_of(model, Adam(0.03), classes=7)
    for _ in range(60):
        trainer.step(feed, labels + 2)
    assert trainer.last_step.accuracy == 1
    tuned, first = saved(trainer, tmp_path), {"x": feed["x"][:1]}
    onnx.checker.check_model(tuned, full_check=True)
    (scores,) = run_onnx_runtime(tuned, first)
    assert scores.shape == (1, 7)
    np.testing.assert_allclose(trainer.predict(first)["y"], scores, 1e-4, 1e-4)


def test_another_batch_size_than_the_export_s():
    batch = batch_for(cnn(), 6)
    for exported in (1, 2):
        assert_weights(gradients_of(cnn(batch=exported), batch), gradients_of(cnn(), batch))
    by_time = parse(
        "by_time (float[1, 3, 2] x) => (float[3, 2] y) {"
        " t = Transpose <perm = [1, 0, 2]> (x)  r = Reshape (t, shape)  y = MatMul (r, w) }",
        shape=np.array([3, 2]),
        **weights(w=(2, 2)),
    )
    with pytest.raises(foveal.UnsupportedError, match="fixes its batch size at 1"):
        trainer_of(by_time, loss="output").step({"x": normal(3, 3, 2)})


def test_an_extent_that_equals_the_batch_by_chance_stays():
    """As in ShuffleNet, whose two halves come first."""
    shuffle = parse(
        """shuffle (float[1, 6] x) => (float[1, 2] y) {
            pairs = Reshape (x, by_pair)  turned = Transpose (pairs)
            halves = Reshape (turned, shape)
            evens = Gather (halves, first)  y = MatMul (evens, w)
        }""",
        by_pair=np.array([3, 2]),
        shape=np.array([2, -1, 3]),
        first=np.int64(0),
        w=constants_of(LINE)["w"],
    )
    x = normal(2, 6)
    scores = trainer_of(shuffle).predict({"x": x})["y"]
    np.testing.assert_allclose(scores, x[:, ::2] @ constants_of(LINE)["w"], 1e-5)


def test_fast_precision_gives_nearly_the_same_gradients():
    model = parse(
        "wide (float[batch, 128] x) => (float[batch, 5] y) "
        "{ a = MatMul (x, u)  b = MatMul (a, v)  y = MatMul (b, w) }",
        **{name: w / 5 for name, w in weights(u=(128, 128), v=(128, 128), w=(128, 5)).items()},
    )
    batch = batch_for(model, 1200)
    exact, fast = (gradients_of(model, batch, precision=each) for each in ("f32", "fast"))
    assert_weights(fast, exact, 1e-3)


def test_weights_that_an_exporter_merged_learn_apart():
    model = parse(
        """merged (float[batch, 3] x) => (float[batch, 2] y) {
            second = Identity (zeros)
            a = Gemm (x, w, zeros)  b = Tanh (a)  c = Gemm (b, v, second)  y = Gemm (c, v, zeros)
        }""",
        zeros=f32(0, 0),
        **weights(w=(3, 2), v=(2, 2)),
    )
    gradients = gradients_of(model, ({"x": POINTS}, TARGETS), loss="mse")
    assert len({gradient.tobytes() for gradient in gradients.values()}) == len(gradients) == 5


def test_quantization_passes_the_gradient_unless_it_saturates():
    model = parse(
        """quantized (float[batch, 4] x) => (float[batch, 1] y) {
            q = QuantizeLinear (w, scale, zero)  real = DequantizeLinear (q, scale, zero)
            y = MatMul (x, real)
        }""",
        w=f32(0.3, -1.26, 70, -70).reshape(4, 1),
        scale=np.float32(0.5),
        zero=np.int8(0),
    )
    gradients = gradients_of(model, ({"x": f32(1, 2, 3, 4)[None]}, None), loss="output")
    assert_weights(gradients, {"w": f32(1, 2, 0, 0)[:, None]})
    (gradient,) = foveal.vjp(lambda x: ops.fake_quantize(x, 0.0, 1.0), [f32(-1, 0, 0.3, 2)], 1.0)
    np.testing.assert_allclose(gradient, [0, 1, 1, 0], 1e-6)


def test_all_nodes_without_a_gradient_are_listed_at_once():
    model = parse(
        """stuck (float[batch, 3] x) => (float[batch, 2] y) {
            a = MatMul (x, w)
            b = Loop (endless, "", a) <body = one (i, c, p) => (c, q) { q = Sin (p) }>
            y = Loop (endless, "", b) <body = other (j, k, r) => (k, s) { s = Cos (r) }>
        }""",
        endless=np.int64(10**9),
        **weights(w=(3, 2)),
    )
    with pytest.raises(foveal.UnsupportedError, match=r"no gradient for .*'b'.*'y'"):
        trainer_of(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"freeze": "stme*"}, r"'stme\*' matches no weight"),
        ({"freeze": "*"}, "every weight is frozen"),
        ({"loss": "hinge"}, "loss: expected one of"),
        ({"optimizer": SGD(-1)}, "learning rate"),
        ({"optimizer": SGD(1, nesterov=True)}, "nesterov needs momentum"),
        ({"optimizer": Adam(betas=(1, 0.9))}, "beta1"),
        ({"optimizer": "adam"}, "expected SGD, Adam or AdamW"),
        ({"accumulate": "two"}, "accumulate"),
        ({"output": "nowhere"}, "nowhere"),
        ({"output": "pooled", "classes": 3}, r"new head.*MaxPool"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(foveal.Error, match=message):
        trainer_of(cnn(), **options)


def test_bad_batches_are_named_and_change_nothing():
    (feed, labels), trainer = batch_for(cnn()), trainer_of(cnn())
    for batch, message in [
        ((feed, labels + 5), "labels: . is out of range"),
        ((feed, labels - 9), "labels: -. is out of range"),
        ((feed, labels[:3]), "labels: expected"),
        ((feed, None), "labels are missing"),
        (({}, labels), "input 'x' is missing"),
        (({"x": feed["x"][:0]}, labels[:0]), "empty"),
        (({"x": feed["x"][:, :2]}, labels), "input 'x': expected"),
    ]:
        with pytest.raises(foveal.InvalidArgumentError, match=message):
            trainer.step(*batch)
    assert trainer.progress.steps == 0
    assert_weights(trainer.weights(), trainer_of(cnn()).weights(), 0)


def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path):
    path, trainer = tmp_path / "checkpoint", trainer_of(cnn(), Adam())
    trainer.checkpoint(path, "a note")
    assert trainer.restore(path) == "a note"
    with pytest.raises(foveal.Error, match="another optimizer"):
        trainer_of(cnn(), SGD()).restore(path)
    whole = path.read_bytes()
    for content, message in [
        (whole[:-1], "cut short"),
        (whole[:-200] + b"!" + whole[-199:], "damaged"),
        (whole[:16] + b"\2" + whole[17:], "version"),
        (whole[:48] + b"\xff" * 7 + b"\x7f" + whole[56:], "out of range"),
        (b"", "not a checkpoint"),
    ]:
        path.write_bytes(content)
        with pytest.raises(foveal.Error, match=message):
            trainer.restore(path)


RESUMING = """
import sys, pathlib, numpy as np, foveal
model, folder = sys.argv[1], pathlib.Path(sys.argv[2])
trainer = foveal.Trainer(model, optimizer=foveal.AdamW(0.01), accumulate=2, loss_scale="dynamic")
if (folder / "checkpoint").exists():
    trainer.restore(folder / "checkpoint")
print(flush=True)
while (step := trainer.progress.steps) < 90:
    random = np.random.default_rng(step)
    trainer.learning_rate *= 0.99
    trainer.step({"x": random.normal(size=(8, 3, 8, 8)).astype("f")}, random.integers(0, 5, 8))
    trainer.checkpoint(folder / "checkpoint")
trainer.save(folder / "tuned.onnx")
"""


def test_a_run_that_is_killed_ends_with_the_same_bits(tmp_path):
    onnx.save(cnn(dropout=0.2), tmp_path / "model.onnx")

    def start(name):
        (tmp_path / name).mkdir(exist_ok=True)
        command = [sys.executable, "-c", RESUMING, tmp_path / "model.onnx", tmp_path / name]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    for delay in (0, 0.002, 0.005, 0.009):
        with start("broken") as process:
            process.stdout.readline()
            while not (tmp_path / "broken" / "checkpoint").exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(delay)
            process.kill()
    for name in ("broken", "whole"):
        with start(name) as process:
            assert process.wait() == 0
    broken, whole = ((tmp_path / name / "tuned.onnx").read_bytes() for name in ("broken", "whole"))
    assert broken == whole


def test_vjp_takes_several_results_and_gives_ties_and_kinks_as_pytorch():
    x = f32(-1, 0, 0, 2)
    (gradient,) = foveal.vjp(lambda x: (x * x, ops.relu(x), ops.argmax(x)), [x], (x, 1.0, None))
    np.testing.assert_array_equal(gradient, [2, 0, 0, 9])
    np.testing.assert_array_equal(foveal.vjp(ops.abs, [x], 1.0), [[-1, 0, 0, 1]])
    np.testing.assert_array_equal(
        foveal.vjp(ops.maximum, [x, 0 * x], 1.0), [[0, 0.5, 0.5, 1], [1, 0.5, 0.5, 0]]
    )
    for function in (ops.softplus, lambda x: ops.sigmoid_cross_entropy(x, 0 * x)):
        np.testing.assert_allclose(foveal.vjp(function, [x], 1.0)[0], 1 / (1 + np.exp(-x)), 1e-6)
    image = np.ones((1, 1, 2, 2), np.float32)
    assert foveal.vjp(ops.max_pool, [image], 1.0, size=2)[0].ravel().tolist() == [1, 0, 0, 0]


def test_optimizer_operators_work_in_place():
    w, v = f32(1, 2), f32(1, 1)
    ops.sgd(w, f32(1, 3), v, lr=0.5, momentum=1, out=(w, v))
    ops.assign_add(w, v, out=w)
    np.testing.assert_array_equal([w, v], [[2, 4], [2, 4]])
