"""Small inference models to train, and their gradients by another route than the trainer's."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_cases import i64, load, parse


def weights(**shapes):
    generator = np.random.default_rng(0)
    return {name: generator.normal(0, 0.4, shape).astype("f") for name, shape in shapes.items()}


def norm_weights(name, channels):
    drawn = weights(scale=channels, bias=channels, mean=channels)
    parts = drawn | {"scale": 1 + drawn["scale"], "variance": 1 + drawn["mean"] ** 2}
    return {f"{name}_{part}": value for part, value in parts.items()}


def cnn(batch="batch", after="Identity", dropout=0.0):
    """As PyTorch exports a classifier: 3 x 8 x 8 images to 5 classes."""
    return parse(
        f"""cnn (float[{batch}, 3, 8, 8] x) => (float[{batch}, 5] y) {{
            c1 = Conv <pads = [1, 1, 1, 1]> (x, stem_weight)
            n1 = BatchNormalization (c1, bn_scale, bn_bias, bn_mean, bn_variance)
            r1 = Relu (n1)
            c2 = Conv <pads = [1, 1, 1, 1], strides = [2, 2], group = 6>
                (r1, depth_weight, depth_bias)
            r2 = Clip (c2, zero, six)
            pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r2)
            flat = Reshape (pooled, shape)
            dropped = Dropout (flat, ratio)
            logits = Gemm <transB = 1> (dropped, head_weight, head_bias)
            y = {after} (logits)
        }}""",
        shape=i64(-1 if batch == "batch" else batch, 24),
        zero=np.float32(0),
        six=np.float32(6),
        ratio=np.float32(dropout),
        **norm_weights("bn", 6),
        **weights(
            stem_weight=(6, 3, 3, 3),
            depth_weight=(6, 1, 3, 3),
            depth_bias=6,
            head_weight=(5, 24),
            head_bias=5,
        ),
    )


def transformer():
    """From 6 tokens to 5 classes, with a causal mask that is no weight."""
    return parse(
        """transformer (int64[batch, 6] x) => (float[batch, 5] y) {
            words = Gather (table, x)
            placed = Add (words, positions)
            normal = LayerNormalization (placed, scale, bias)
            packed = MatMul (normal, qkv)
            heads = Reshape (packed, by_head)
            q, k, v = Split <axis = 3, num_outputs = 3> (heads)
            queries = Transpose <perm = [0, 2, 1, 3]> (q)
            keys = Transpose <perm = [0, 2, 3, 1]> (k)
            values = Transpose <perm = [0, 2, 1, 3]> (v)
            scores = MatMul (queries, keys)
            masked = Add (scores, mask)
            shares = Softmax (masked)
            mixed = MatMul (shares, values)
            active = Gelu (mixed)
            flat = Flatten (active)
            product = MatMul (flat, head)
            y = Add (product, head_bias)
        }""",
        20,
        by_head=i64(0, 6, 2, 12),
        mask=np.triu(np.full((6, 6), -1e9, np.float32), 1),
        **weights(
            table=(9, 8), positions=(6, 8), scale=8, bias=8, qkv=(8, 24), head=(48, 5), head_bias=5
        ),
    )


def recurrent():
    return parse(
        """recurrent (float[batch, 4, 3] x) => (float[batch, 5] y) {
            by_time = Transpose <perm = [1, 0, 2]> (x)
            all, last = LSTM <hidden_size = 6> (by_time, w, r, b)
            state = Squeeze (last, first)
            y = Gemm (state, head)
        }""",
        first=i64(0),
        **weights(w=(1, 24, 3), r=(1, 24, 6), b=(1, 48), head=(6, 5)),
    )


def batch_for(model, samples=4, seed=0):
    generator = np.random.default_rng(seed)
    (port,) = load(model).inputs
    shape = (samples, *port.shape[1:])
    x = generator.integers(0, 9, shape) if port.dtype.kind == "i" else generator.normal(size=shape)
    return {"x": x.astype(port.dtype)}, generator.integers(0, 5, samples)


def constants_of(model):
    return {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}


def loss_function(model, feed, labels):
    """The training loss by the float64 weights, from the plain evaluator."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    floats = {k: v.astype("d") for k, v in constants_of(model).items() if v.dtype == np.float32}
    kept = [each for each in model.graph.initializer if each.name not in floats]
    del model.graph.initializer[:], model.graph.input[:]
    model.graph.initializer.extend(kept)
    model.graph.input.extend(map(onnx.helper.make_empty_tensor_value_info, [*feed, *floats]))
    for node in model.graph.node:
        if node.op_type == "BatchNormalization":
            node.attribute.append(onnx.helper.make_attribute("training_mode", 1))
    forward = load(model, "reference")
    given = floats | {k: v.astype("d") if v.dtype.kind == "f" else v for k, v in feed.items()}

    def loss(changed):
        logits = forward.run(given | changed)["y"]
        picked = logits[np.arange(len(labels)), labels]
        return np.mean(np.log(np.exp(logits).sum(1)) - picked)

    return loss
