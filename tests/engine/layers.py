"""Seeded convolutions of the shapes for which the engine has ways of its own, and what they must give."""

import random

import numpy as np
from builder import Builder
from random_graphs import NONE, RELU, RELU6, SAME, VALID, window_size
from tflite_micro.python.tflite_micro import runtime

# Ranges of input channels, output channels, kernel sides, strides and image sides.
KINDS = {
    "winograd": ((17, 70), (9, 85), (3, 5), (1, 1), (6, 19)),
    "pairs": ((2, 40), (1, 25), (1, 4), (1, 2), (4, 22)),
    "first": ((1, 3), (1, 13), (2, 5), (1, 2), (5, 45)),
    "pointwise": ((1, 70), (1, 140), (1, 1), (1, 1), (1, 30)),
    "depthwise": ((1, 100), None, (1, 7), (1, 2), (2, 30)),
}


class Layer:
    """One convolution, perhaps pooled: `model`, two `inputs` and the reference's `outputs`."""

    def __init__(self, seed, dtype):
        self.r, self.np, self.b = random.Random(seed), np.random.default_rng(seed), Builder()
        self.dtype, r = dtype, self.r
        kind = list(KINDS)[seed % len(KINDS)]
        depths, widths, kernels, strides, sides = KINDS[kind]
        depth, stride, padding = r.randint(*depths), r.randint(*strides), r.choice([SAME, SAME, VALID])
        kernel, size = ([r.randint(*limits) for _ in "yx"] for limits in (kernels, sides))
        turn = seed // len(KINDS)
        if turn % 3 == 0 and kind != "winograd":  # a signal, in a row or a column
            kernel[turn % 2] = size[turn % 2] = 1
        if kernel[0] > size[0] or kernel[1] > size[1]:
            padding = SAME
        channels = r.randint(*widths) if widths else depth * r.choice([1, 1, 1, 2])
        out = [window_size(n, k, stride, 1, padding) for n, k in zip(size, kernel)]
        batch, activation = r.choice([1, 1, 2]), r.choice([NONE, RELU, RELU, RELU6])
        x = self.image([batch, *size, depth], r.choice([-128, -128, 127, r.randint(-50, 50)]))
        y = self.image(
            [batch, *out, channels], -128 if activation and r.random() < 0.8 else r.randint(-50, 50)
        )
        options = {"padding": padding, "strideH": stride, "strideW": stride, "dilationHFactor": 1}
        options |= {"dilationWFactor": 1, "fusedActivationFunction": activation}
        if widths:
            self.b.op("CONV_2D", [x, *self.filters([channels, *kernel, depth], 0)], y, "Conv2D", **options)
        else:
            operands = [x, *self.filters([1, *kernel, channels], 3)]
            options["depthMultiplier"] = channels // depth
            self.b.op("DEPTHWISE_CONV_2D", operands, y, "DepthwiseConv2D", **options)
        if min(out) > 1 and r.random() < 0.4:
            halved = self.b.like(y, [batch, out[0] // 2, out[1] // 2, channels])
            pairs = {"filterHeight": 2, "filterWidth": 2, "strideH": 2, "strideW": 2}
            y = self.b.op("MAX_POOL_2D", [y], halved, "Pool2D", padding=VALID, **pairs)
        self.model, self.summary = self.b.finish([x], [y]), f"seed {seed}, {kind}: {self.b.summary}"
        self.inputs, self.outputs = run_reference(self.model, self.samples(x.shape))

    def image(self, shape, zero):
        if self.dtype == np.float32:
            return self.b.tensor(shape, dtype=np.float32)
        return self.b.tensor(shape, 0.02, zero)

    def filters(self, shape, axis):
        channels = shape[axis]
        reach = np.sqrt(np.prod(shape) / channels)
        if self.dtype == np.float32:
            parts = self.np.normal(0, 1 / reach, shape), self.np.normal(0, 1, channels)
            return [self.b.tensor(part.shape, dtype=np.float32, data=part) for part in parts]
        weights = self.np.normal(0, 60, shape).clip(-127, 127)
        if self.r.random() < 0.3:  # the largest terms that Winograd's transform can make
            weights = np.where(weights > self.r.choice([-200, 0, 200]), 127, -127)
        scales = 2 ** self.np.uniform(-8, -5, channels) / reach
        biases = self.np.normal(0, 30 / scales)
        return self.b.tensor(shape, scales, data=weights, axis=axis), self.b.tensor(
            [channels], scales * 0.02, dtype=np.int32, data=biases
        )

    def samples(self, shape):
        if self.dtype == np.float32:
            return [self.np.normal(mean, 1, shape).astype(np.float32) for mean in (0, 1)]
        return [self.np.integers(-128, 128, shape, np.int8), self.np.choice(np.int8([-128, 127]), shape)]


def run_reference(model, samples):
    """The bytes of all the samples, and of what TensorFlow Lite Micro makes of them."""
    reference, outputs = runtime.Interpreter.from_bytes(model, arena_size=16 << 20), b""
    for sample in samples:
        reference.set_input(sample, 0)
        reference.invoke()
        outputs += reference.get_output(0).tobytes()
    return b"".join(sample.tobytes() for sample in samples), outputs
