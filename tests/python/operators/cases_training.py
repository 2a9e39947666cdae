import numpy as np
from operator_cases import INTS, OTHER_INTS, ROW, X, Y, call, refuse, sample, table

from foveal import ops

V, SQUARES = sample(3, 3, 5, 7), np.square(sample(4, 3, 5, 7)) + 0.1
POWERS = np.float32(0.9**3), np.float32(0.999**3)


def gradients_of_product(dy, a, b, *others, function, variables=None):
    by_b = (dy * a).sum((0, 2))[:, None] if b.ndim == 2 else dy * a
    gradients = [dy * b, by_b, *map(np.zeros_like, others)]
    return gradients if variables is None else [gradients[index] for index in variables]


def halved_until_small(x):
    return ops.while_loop(x, condition=lambda x: ops.reduce_max(x) > 1, body=lambda x: x / 2)


table(
    "vjp",
    gradients_of_product,
    call(V, X, ROW, function=ops.mul),
    call(V, X, Y, INTS, function=lambda a, b, _: a * b),
    call(V, X, Y, function=ops.mul, variables=[1]),
    refuse("'variables'", V, X, function=ops.neg, variables=[1]),
    refuse("'function'", V, X, function=lambda x: (x, x)),
    refuse("no gradient for loop", V, X, function=halved_until_small),
)


def sgd(w, g, v=None, *, lr, nesterov=False, momentum=0, dampening=0, weight_decay=0):
    g = g + weight_decay * w
    v = g if v is None else momentum * v + (1 - dampening) * g
    return w - lr * (g + momentum * v if nesterov else v), v


table(
    "sgd",
    sgd,
    call(X, Y, lr=0.1, momentum=0.9, dampening=0.5),
    call(X, Y, V, lr=0.1, momentum=0.9, dampening=0.5, weight_decay=0.01),
    call(X, Y, V, lr=0.1, momentum=0.9, nesterov=True),
    refuse("'dampening'", X, Y, V, lr=0.1, momentum=0.9, dampening=0.5, nesterov=True),
    refuse("'gradient'", X, ROW, lr=0.1),
)


def momentum(w, g, v, loss_scale=1, *, with_half=False, momentum=0.9, **settings):
    results = sgd(w, g / loss_scale, v, momentum=momentum, **settings)
    return (*results, results[0].astype(np.float16)) if with_half else results


table(
    "momentum",
    momentum,
    call(X, Y, V, lr=0.1),
    call(X, Y, V, np.float32(8), lr=0.1, momentum=0.5, nesterov=True),
    refuse("'loss_scale'", X, Y, V, X, lr=0.1),
)
table("momentum", momentum, call(X, Y, V, lr=0.1, with_half=True), atol=4e-3)


def adam(w, g, m, v, power1, power2, *, lr, nesterov=False, beta1=0.9, beta2=0.999, epsilon=1e-8):
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    direction = beta1 * m + (1 - beta1) * g if nesterov else m
    return w - lr * np.sqrt(1 - power2) / (1 - power1) * direction / (np.sqrt(v) + epsilon), m, v


table(
    "adam",
    adam,
    call(X, Y, V, SQUARES, *POWERS, lr=0.1),
    call(X, Y, V, SQUARES, *POWERS, lr=0.1, nesterov=True, beta1=0.5, beta2=0.9, epsilon=0.1),
    refuse("'squares'", X, Y, V, ROW, *POWERS, lr=0.1),
)

for name, oracle in (
    ("assign", lambda _, y: y),
    ("assign_add", np.add),
    ("assign_sub", np.subtract),
):
    table(name, oracle, call(X, Y), call(INTS, OTHER_INTS), refuse("'value'", X, ROW))
