"""An ONNX graph that grows by random choices.

Each node is run on ONNX Runtime as it is added, which gives its shape and its expected value.
"""

import math

import numpy as np
from onnx import helper, numpy_helper
from onnx_cases import model_of, run_onnx_runtime

OPSET = 19


class Graph:
    def __init__(self, random, most_elements):
        self.random = random
        self.most_elements = most_elements
        self.nodes, self.initializers, self.feed, self.values = [], [], {}, {}
        self.results = []  # Of whole layers.

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, low, high):
        return self.random.randint(low, high)

    def sometimes(self, one_in=3):
        return self.between(1, one_in) == one_in

    def shape(self, name):
        return list(self.values[name].shape)

    def axis(self, name):
        return self.between(0, self.values[name].ndim - 1)

    def fits(self, *shape):
        return math.prod(shape) <= self.most_elements

    def normal(self, *shape):
        return np.random.default_rng(len(self.values)).standard_normal(shape, np.float32)

    def name(self, value):
        name = f"v{len(self.values)}"
        self.values[name] = value
        return name

    def input(self, value):
        name = self.name(value)
        self.feed[name] = value
        return name

    def constant(self, value):
        value = np.asarray(value, np.float32 if isinstance(value, float) else None)
        name = self.name(value)
        self.initializers.append(numpy_helper.from_array(value, name))
        return name

    def weights(self, fan_in, *shape):
        """Mostly a constant, and now and then an input."""
        value = np.asarray(self.normal(*shape) / np.float32(math.sqrt(fan_in)))
        return self.input(value) if self.sometimes(10) else self.constant(value)

    def add_with_outputs(self, op, inputs, count, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [f"v{len(self.values) + index}" for index in range(count)]
        self.nodes.append(helper.make_node(op, names, outputs, **attributes))
        feed = {name: self.values[name] for name in names if name}
        results = run_onnx_runtime(model_of(self.nodes[-1:], feed, outputs, OPSET), feed)
        return [self.name(result) for result in results]

    def add(self, op, *inputs, **attributes):
        """An input is the name of a value, or an array or number to make a constant of."""
        return self.add_with_outputs(op, inputs, 1, **attributes)[0]

    def either_way(self, op, a, b):
        return self.add(op, *self.pick((a, b), (b, a)))

    def earlier(self, x, matches):
        """The result of some layer so far whose shape `matches`, or else `x`."""
        found = [name for name in self.results if name != x and matches(self.shape(name))]
        return self.pick(*found) if found else x

    def grow(self, x, layers):
        while (y := self.pick(*layers)(self, x)) is None:
            pass
        # Values stay near 1, where one tolerance suits them all.
        if (largest := float(np.abs(self.values[y]).max())) > 12:
            y = self.add("Mul", y, 4 / largest)
        self.results.append(y)
        return y

    def model(self, outputs):
        return model_of(self.nodes, self.feed, outputs, OPSET, self.initializers)
