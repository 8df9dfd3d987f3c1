"""Seeded random int8 graphs, and what TensorFlow Lite Micro's reference kernels make of them."""

import math
import random

import numpy as np
from builder import Builder
from tflite_micro.python.tflite_micro import runtime

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)
CHANNELS = [1, 2, 3, 4, 5, 6, 7, 8, 8, 10, 12, 16, 16, 18, 24, 33, 40]


def window_size(size, kernel, stride, dilation, padding):
    span = (kernel - 1) * dilation + 1
    return -(-size // stride) if padding == SAME else (size - span) // stride + 1


class RandomGraph(Builder):
    """Each layer method takes an image tensor and gives another."""

    def __init__(self, seed):
        super().__init__()
        self.r, self.np = random.Random(seed), np.random.default_rng(seed)
        self.extreme = self.r.random() < 0.25
        self.wide, self.deep = seed % 10 == 9, self.chance(0.5)
        self.inputs, self.images = [], []

    def chance(self, probability):
        return self.r.random() < probability

    def channels(self):
        """Wide graphs pass the limits of Thumb's offsets, now and then."""
        self.deep = self.wide and not self.deep
        return self.r.choice([128, 257, 342, 500, 700, 1366, 1801, 2100, 4100] if self.deep else CHANNELS)

    def near(self, scale):
        if self.chance(0.1):
            return 2.0 ** round(math.log2(scale))  # powers of two make ties
        return scale * 2 ** self.r.uniform(-1, 1)

    def zero(self):
        return self.r.choice([-128, 0, 127] if self.extreme and self.chance(0.3) else range(-40, 40))

    def new_input(self, shape):
        dtype = self.r.choice([np.int8] * 8 + [np.uint8, np.float32])
        x = self.tensor(shape, self.near(0.03), self.r.choice([-128, self.zero()]))
        if dtype == np.int8:
            self.inputs.append(x)
            return x
        scale = self.r.choice([x.scale, self.near(0.03)]) if dtype == np.uint8 else None
        self.inputs.append(self.tensor(shape, scale, self.r.randrange(256), dtype))
        return self.op("QUANTIZE", self.inputs[-1:], x)

    def activated(self, shape):
        activation = self.r.choice([NONE, NONE, RELU, RELU, RELU, RELU6, RELU_N1_TO_1])
        zero = -128 if activation in (RELU, RELU6) and self.chance(0.8) else self.zero()
        return self.tensor(shape, 6 / 255 if self.chance(0.3) else self.near(0.03), zero), activation

    def weighted(self, name, x, weight_shape, axis, out_shape, options, **fields):
        out, activation = self.activated(out_shape)
        channels = weight_shape[axis]
        weights = self.np.normal(0, 45, weight_shape).clip(-127, 127)
        by_channel = np.moveaxis(weights, axis, 0)
        spread = math.sqrt(weights.size / channels) * 45 * (50 + abs(x.zero) / 3)
        factors = 50 / spread * 2 ** self.np.uniform(-1.5, 1.5, channels)
        biases = self.np.normal(0, spread / 2, channels)
        if self.chance(0.25):
            by_channel[self.np.random(channels) < 0.6] = 0
        if self.chance(0.1) and axis == 0:
            weights[..., self.np.random(weight_shape[-1]) < 0.6] = 0
        for c in range(channels if self.extreme else 0):
            kind = self.r.randrange(12)
            if kind == 0:
                by_channel[c] = self.r.choice([-128, -127, 127])
            elif kind == 1:
                by_channel[c], factors[c] = np.round(by_channel[c] / 100), self.r.choice([0.5, 0.8, 1, 2.7])
            elif kind == 2:
                factors[c], biases[c] = 2 ** self.r.uniform(-36, -18), self.r.uniform(-1e9, 1e9)
            elif kind == 3:
                factors[c] = 2.0 ** round(math.log2(factors[c]))
        scales = (factors if self.chance(0.8) else factors[:1]) * out.scale / x.scale
        w = self.tensor(weight_shape, scales, data=weights, axis=axis)
        has_bias = name != "FULLY_CONNECTED" or self.chance(0.8)
        b = self.tensor([channels], scales * x.scale, dtype=np.int32, data=biases) if has_bias else None
        return self.op(name, [x, w, b], out, options, fusedActivationFunction=activation, **fields)

    def window(self, x, kernels, dilates):
        kh, kw = self.r.choice(kernels)
        sh = self.r.choice([1, 1, 1, 2, 2, 3])
        sw = sh if self.chance(0.85) else self.r.choice([1, 2, 3])
        dh, dw = (self.r.randint(1, 3), self.r.randint(1, 3)) if dilates and self.chance(0.15) else (1, 1)
        fits = (kh - 1) * dh < x.shape[1] and (kw - 1) * dw < x.shape[2]
        padding = VALID if fits and self.chance(0.3) else SAME
        sizes = [window_size(x.shape[1], kh, sh, dh, padding), window_size(x.shape[2], kw, sw, dw, padding)]
        fields = {"padding": padding, "strideH": sh, "strideW": sw}
        if dilates:
            fields |= {"dilationHFactor": dh, "dilationWFactor": dw}
        return kh, kw, [x.shape[0], *sizes], fields

    def conv(self, x):
        kernels = [(1, 1)] * 3 + [(3, 3)] * 4 + [(3, 4), (3, 4), (2, 2), (5, 5), (1, 3), (7, 1)]
        kh, kw, shape, fields = self.window(x, kernels, True)
        depth = x.shape[3]
        groups = self.r.choice([g for g in range(1, 5) if depth % g == 0]) if self.chance(0.15) else 1
        channels = -(-self.channels() // groups) * groups
        weights = [channels, kh, kw, depth // groups]
        return self.weighted("CONV_2D", x, weights, 0, [*shape, channels], "Conv2D", **fields)

    def winograd(self, x):
        """Wide enough for the Cortex-M targets to take Winograd's way."""
        for channels in self.r.choice([12, 18, 21]), self.r.choice([12, 18, 23]):
            weights = [channels, self.r.choice([3, 3, 4]), self.r.choice([3, 4]), x.shape[3]]
            padding = VALID if min(x.shape[1:3]) > 4 and self.chance(0.3) else SAME
            sizes = [window_size(x.shape[k], weights[k], 1, 1, padding) for k in (1, 2)]
            fields = {"padding": padding, "strideH": 1, "strideW": 1}
            x = self.weighted("CONV_2D", x, weights, 0, [x.shape[0], *sizes, channels], "Conv2D", **fields)
        return self.halve(x) if self.chance(0.4) else x

    def depthwise(self, x):
        kh, kw, shape, fields = self.window(x, [(3, 3)] * 5 + [(5, 5), (7, 7), (1, 1), (2, 4), (1, 9)], True)
        fields["depthMultiplier"] = self.r.choice([2, 3]) if x.shape[3] < 12 and self.chance(0.3) else 1
        n = x.shape[3] * fields["depthMultiplier"]
        return self.weighted(
            "DEPTHWISE_CONV_2D", x, [1, kh, kw, n], 3, [*shape, n], "DepthwiseConv2D", **fields
        )

    def dense(self, x, flat=False):
        n = self.channels()
        depth, shape = (x.size // x.shape[0], [x.shape[0], n]) if flat else (x.shape[3], [*x.shape[:3], n])
        return self.weighted(
            "FULLY_CONNECTED", x, [n, depth], 0, shape, "FullyConnected", keepNumDims=not flat
        )

    def pool(self, x):
        kh, kw, shape, fields = self.window(x, [(2, 2), (3, 3), (1, 2), x.shape[1:3]], False)
        name = self.r.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"])
        fields["fusedActivationFunction"] = self.r.choice([NONE, NONE, NONE, RELU, RELU6])
        out = self.like(x, [*shape, x.shape[3]])
        return self.op(name, [x], out, "Pool2D", filterHeight=kh, filterWidth=kw, **fields)

    def conv_and_pool(self, x):
        x = self.conv(x)
        return self.halve(self.unary(x) if self.chance(0.2) else x)

    def halve(self, x):
        n, h, w, c = x.shape
        if min(h, w) < 2:
            return x
        fields = {"padding": VALID, "strideH": 2, "strideW": 2, "filterHeight": 2, "filterWidth": 2}
        return self.op("MAX_POOL_2D", [x], self.like(x, [n, h // 2, w // 2, c]), "Pool2D", **fields)

    def unary(self, x):
        name = self.r.choice(
            ["LOGISTIC", "TANH", "RELU", "RELU6", "LEAKY_RELU", "ELU", "HARD_SWISH", "QUANTIZE", "ABS"]
        )
        if name in ("LOGISTIC", "TANH"):
            out = self.tensor(x.shape, *((1 / 256, -128) if name == "LOGISTIC" else (1 / 128, 0)))
        elif name == "RELU6":  # the reference clamps without rescaling
            out = self.like(x, x.shape)
        else:
            out = self.tensor(x.shape, self.near(x.scale), self.zero())
        if name == "LEAKY_RELU":
            return self.op(name, [x], out, "LeakyRelu", alpha=self.r.choice([0.01, 0.2, 0.3, 1.5]))
        return self.op(name, [x], out)

    def through_float(self, x):
        def floats(shape=x.shape):
            return self.tensor(shape, dtype=np.float32)

        real = self.op("DEQUANTIZE", [x], floats())
        if self.chance(0.3):
            y = self.resize(real)
        else:
            shift = self.tensor([], dtype=np.float32, data=self.r.uniform(-1, 1))
            gate = self.op("ADD", [real, shift], floats(), "Add")
            gate = self.op(
                self.r.choice(["TANH", "LOGISTIC", "HARD_SWISH", "RELU6", "SIN"]), [gate], floats()
            )
            y = self.op("MUL", [real, gate], floats(), "Mul")
        return self.op("QUANTIZE", [y], self.tensor(y.shape, self.near(x.scale), self.zero()))

    def binary(self, x):
        name = self.r.choice(["ADD", "ADD", "ADD", "SUB", "MUL", "MUL", "MINIMUM", "MAXIMUM"])
        earlier = [y for y in self.images if y.shape == x.shape]
        shape = [n if self.chance(0.5) else 1 for n in x.shape][self.r.randrange(5) :]
        scale, zero = (
            (x.scale, x.zero) if name.startswith(("MIN", "MAX")) else (self.near(x.scale), self.zero())
        )
        if self.chance(0.6) and not name.startswith(("MIN", "MAX")):
            other = self.r.choice([*earlier, x])
        elif self.chance(0.3):
            other = self.tensor(shape or [1], scale, zero)
            self.inputs.append(other)
        else:
            other = self.tensor(shape, scale, zero, data=self.np.integers(-128, 128, shape))
        inputs = self.r.sample([x, other], 2)
        if name.startswith(("MIN", "MAX")):
            return self.op(name, inputs, self.like(x, x.shape), "MaximumMinimum")
        scale = x.scale * other.scale * 64 if name == "MUL" else x.scale + other.scale
        activation = self.r.choice([NONE, NONE, RELU, RELU6])
        out = self.tensor(x.shape, self.near(scale), -128 if activation and self.chance(0.7) else self.zero())
        return self.op(name, inputs, out, name.title(), fusedActivationFunction=activation)

    def residual(self, x):
        depth, wide = x.shape[3], self.channels()
        plain = {"padding": SAME, "strideH": 1, "strideW": 1}
        shape = [*x.shape[:3], wide]
        y = self.weighted("CONV_2D", x, [wide, 1, 1, depth], 0, shape, "Conv2D", **plain)
        y = self.weighted(
            "DEPTHWISE_CONV_2D", y, [1, 3, 3, wide], 3, shape, "DepthwiseConv2D", depthMultiplier=1, **plain
        )
        y = self.weighted("CONV_2D", y, [depth, 1, 1, wide], 0, x.shape, "Conv2D", **plain)
        return self.op("ADD", [x, y], self.tensor(x.shape, x.scale + y.scale, self.zero()), "Add")

    def reduce(self, x):
        axes = self.r.choice([[1, 2], [1, 2], [3], [1], [-2], [1, 3]])
        shape = [1 if k in axes or k - 4 in axes else n for k, n in enumerate(x.shape)]
        name = self.r.choice(["MEAN", "MEAN", "REDUCE_MAX"])
        rescales = name == "MEAN" and self.chance(0.7)
        out = self.tensor(shape, self.near(x.scale / 2), self.zero()) if rescales else self.like(x, shape)
        return self.op(name, [x, self.integers(axes)], out, "Reducer", keepDims=True)

    def resize(self, x):
        nearest = self.chance(0.4)
        sizes = [n * 2 if self.chance(0.5) else self.r.randint(1, 2 * n) for n in x.shape[1:3]]
        align, centres = self.r.choice([(False, False), (True, False), (False, True)])
        out = self.like(x, [x.shape[0], *sizes, x.shape[3]])
        name, options = (
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")
            if nearest
            else ("RESIZE_BILINEAR", "ResizeBilinear")
        )
        return self.op(
            name, [x, self.integers(sizes)], out, options, alignCorners=align, halfPixelCenters=centres
        )

    def pad(self, x):
        margins = [[0, 0]] + [[self.r.randrange(3), self.r.randrange(3)] for _ in range(3)]
        if self.chance(0.7):
            margins[3] = [0, 0]
        shape = [n + sum(margin) for n, margin in zip(x.shape, margins)]
        y = self.op("PAD", [x, self.integers(margins)], self.like(x, shape), "Pad")
        return self.r.choice([self.conv, self.depthwise, self.pool])(y)

    def slice(self, x):
        begin = [self.r.randrange(n // 2 + 1) if self.chance(0.4) else 0 for n in x.shape]
        end = [self.r.randint(b + 1, n) if self.chance(0.3) else n for b, n in zip(begin, x.shape)]
        if self.chance(0.4):
            sizes = [e - b for b, e in zip(begin, end)]
            return self.op(
                "SLICE", [x, self.integers(begin), self.integers(sizes)], self.like(x, sizes), "Slice"
            )
        strides = [self.r.choice([1, 1, 1, 2, -1, -2]) for _ in x.shape]
        mask = sum(1 << k for k, stride in enumerate(strides) if stride < 0)
        cuts = tuple(
            slice(b, e, s) if s > 0 else slice(None, None, s) for b, e, s in zip(begin, end, strides)
        )
        begin = [b - n if self.chance(0.3) else b for b, n in zip(begin, x.shape)]
        inputs = [x, *map(self.integers, (begin, end, strides))]
        out = self.like(x, np.empty(x.shape)[cuts].shape)
        return self.op("STRIDED_SLICE", inputs, out, "StridedSlice", beginMask=mask, endMask=mask)

    def split_and_join(self, x):
        axis = self.r.randint(1, 3)
        count = self.r.choice([k for k in (1, 2, 3) if x.shape[axis] % k == 0])
        shape = [n // count if k == axis else n for k, n in enumerate(x.shape)]
        parts = [self.like(x, shape) for _ in range(count)]
        self.op("SPLIT", [self.integers(axis), x], parts, "Split", numSplits=count)
        parts, axis = self.r.choices(parts, k=self.r.randint(1, 3)), self.r.choice([1, 2, 3, -1])
        shape[axis] *= len(parts)
        return self.op("CONCATENATION", parts, self.like(x, shape), "Concatenation", axis=axis)

    def transpose(self, x):
        order = [0, *self.r.sample([1, 2, 3], 3)]
        shape = [x.shape[k] for k in order]
        if self.chance(0.3):
            return self.op("RESHAPE", [x, self.integers([*shape[:3], -1])], self.like(x, shape))
        return self.op("TRANSPOSE", [x, self.integers(order)], self.like(x, shape), "Transpose")

    def through_batch(self, x):
        """Without padding, whose value the reference leaves uninitialised."""
        n, h, w, c = x.shape
        block = [self.r.choice([b for b in (1, 2, 3, 5) if size % b == 0]) for size in (h, w)]
        shape = [n * block[0] * block[1], h // block[0], w // block[1], c]
        inputs = [self.integers(block), self.integers([[0, 0], [0, 0]])]
        y = self.residual(self.op("SPACE_TO_BATCH_ND", [x, *inputs], self.like(x, shape)))
        crops = [[self.r.randrange(2) if size > 2 else 0 for _ in range(2)] for size in (h, w)]
        out = self.like(y, [n, h - sum(crops[0]), w - sum(crops[1]), c])
        return self.op("BATCH_TO_SPACE_ND", [y, inputs[0], self.integers(crops)], out)

    def head(self, x):
        if self.chance(0.35):
            x = self.dense(x, flat=True)
        if self.chance(0.15) and x.shape[-1] < 256:
            x = self.op(
                "SOFTMAX",
                [x],
                self.tensor(x.shape, 1 / 256, -128),
                "Softmax",
                beta=self.r.choice([1, 1, 0.4, 9]),
            )
        if self.chance(0.1):
            return self.op("DEQUANTIZE", [x], self.tensor(x.shape, dtype=np.float32))
        if self.chance(0.1):
            return self.op("QUANTIZE", [x], self.tensor(x.shape, x.scale, x.zero + 128, np.uint8))
        return x

    def build(self):
        sizes = [self.r.randint(1, 5 if self.wide else self.r.choice([6, 14, 30])) for _ in range(2)]
        x = self.new_input(
            [
                self.r.choice([1] * 9 + [2]),
                *sizes,
                self.r.choice([1, 3]) if self.chance(0.1) else self.channels(),
            ]
        )
        layers = (
            [self.conv] * 5
            + [self.depthwise, self.conv_and_pool, self.binary] * 3
            + [self.unary, self.residual, self.winograd] * 2
        )
        layers += [self.dense, self.pool, self.through_float, self.reduce, self.resize, self.pad, self.slice]
        layers += [self.split_and_join, self.transpose, self.through_batch]
        for _ in range(self.r.randint(1, 6)):
            if x.size < 40000 and not (self.images and x.shape[3] > 100 and not self.deep):
                self.images.append(x)
                x = self.r.choice(layers)(x)
        self.outputs = [self.head(x)]
        if len(self.images) > 1 and self.chance(0.15):
            self.outputs.append(self.r.choice(self.images[1:]))
        return self.finish(self.inputs, self.outputs)

    def sample(self, tensor, number):
        """All lowest, all highest, only those two, then noise."""
        noise = self.np.integers(0, 256, tensor.shape)
        levels = [noise * 0, noise * 0 + 255, noise // 128 * 255, noise][min(number, 3)]
        if tensor.dtype == np.float32:
            return np.float32((levels - 128) / 32)
        return (levels - (128 if tensor.dtype == np.int8 else 0)).astype(tensor.dtype)


class Case:
    """A model, some inputs back to back, and the reference's outputs."""

    def __init__(self, seed, runs=5):
        graph = RandomGraph(seed)
        self.model, self.inputs, self.outputs = graph.build(), b"", b""
        self.summary = "\n".join([f"seed {seed}", *graph.summary])
        reference = runtime.Interpreter.from_bytes(self.model, arena_size=8 << 20)
        for number in range(runs):
            for k, tensor in enumerate(graph.inputs):
                values = graph.sample(tensor, number)
                reference.set_input(values, k)
                self.inputs += values.tobytes()
            reference.invoke()
            self.outputs += b"".join(reference.get_output(k).tobytes() for k in range(len(graph.outputs)))
