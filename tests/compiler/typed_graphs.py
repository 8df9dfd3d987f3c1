"""Seeded random graphs of every operator in every type that it takes, with state over many runs.

A recipe makes one operator, or a few, on inputs of its own. Case n has the n-th pair of a recipe and a
type, or the pairs from there on side by side.
"""

import math

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from random_graphs import NONE, RELU, RELU6, SAME, VALID, RandomGraph
from tflite_micro.python.tflite_micro import runtime

I8, I16, I32, F32 = np.int8, np.int16, np.int32, np.float32
USUAL = I8, I16, F32
RECIPES, LITERT_RECIPES = [], []


def recipe(*types, names=(None,), among=RECIPES):
    def register(method):
        among.extend((method, dtype, name) for name in names for dtype in types)
        return method

    return register


class TypedGraph(RandomGraph):
    """Real values lie within about 4 times a tensor's spread."""

    def __init__(self, seed):
        super().__init__(seed)
        self.wide, self.dtype, self.ranges, self.outputs = False, I8, {}, []

    def value(self, shape, spread=1.0, dtype=None, data=None):
        dtype = dtype or self.dtype
        if dtype not in (I8, I16):
            return self.tensor(shape, dtype=dtype, data=data)
        scale, zero = (0.03, self.zero()) if dtype == I8 else (0.03 / 256, 0)
        return self.tensor(shape, self.near(scale * spread), zero, dtype, data)

    def given(self, shape, like=None, dtype=None, within=None):
        x = self.like(like, shape) if like else self.value(shape, dtype=dtype)
        self.inputs.append(x)
        self.ranges[x.index] = within
        return x

    def noise(self, shape, dtype):
        if dtype == F32:
            return F32(self.np.normal(0, 1.5, shape))
        low, high = {bool: (0, 1), I32: (-30000, 30000)}.get(dtype) or (
            np.iinfo(dtype).min,
            np.iinfo(dtype).max,
        )
        return self.np.integers(low, high + 1, shape).astype(dtype)

    def constant(self, like, shape):
        return self.tensor(shape, like.scale, like.zero, like.dtype, self.noise(shape, like.dtype))

    def sample(self, tensor, number):
        """Noise, but for runs of all lowest and all highest."""
        if within := self.ranges.get(tensor.index):
            return self.np.uniform(*within, tensor.shape).astype(tensor.dtype)
        if number in (2, 3) and tensor.dtype in (I8, I16):
            limits = np.iinfo(tensor.dtype)
            return np.full(tensor.shape, limits.min if number == 2 else limits.max, tensor.dtype)
        return self.noise(tensor.shape, tensor.dtype)

    def sizes(self, rank, most=5):
        return [self.r.randint(1, most) for _ in range(rank)]

    def image(self):
        return self.given([self.r.choice([1, 1, 2]), *self.sizes(2, 9), self.channels()])

    def weights(self, shape, fan_in, axis=None, zero=0):
        real = self.np.normal(0, fan_in**-0.5, shape)
        if self.dtype == F32:
            return self.tensor(shape, dtype=F32, data=real), None
        scales = fan_in**-0.5 / 45 * 2 ** self.np.uniform(-1, 1, 1 if axis is None else shape[axis])
        levels = (real * fan_in**0.5 * 45).clip(-128 if self.extreme or zero else -127, 127)
        return self.tensor(shape, scales, zero, data=levels, axis=axis or 0), scales

    def bias(self, x, scales, count, dtype=None):
        real = self.np.normal(0, 0.5, count)
        if self.dtype == F32:
            return self.tensor([count], dtype=F32, data=real)
        dtype = dtype or (np.int64 if self.dtype == I16 else I32)
        return self.tensor([count], scales * x.scale, dtype=dtype, data=real / (scales * x.scale))

    def activation(self):
        return {"fusedActivationFunction": self.r.choice([NONE, NONE, RELU, RELU6])}

    def convolve(self, x, depthwise=False, window=None):
        kernels = [(1, 1), (3, 3), (3, 3), (2, 5), (4, 1)]
        kh, kw, shape, fields = window or self.window(x, kernels, True)
        depth = x.shape[3]
        if depthwise:
            fields["depthMultiplier"] = self.r.choice([1, 1, 2])
            count = depth * fields["depthMultiplier"]
            w, scales = self.weights([1, kh, kw, count], kh * kw, 3)
        else:
            groups = self.r.choice([1, 1, 2]) if depth % 2 == 0 else 1
            count = -(-self.channels() // groups) * groups
            w, scales = self.weights([count, kh, kw, depth // groups], kh * kw * depth, 0)
        b = self.bias(x, scales, count, I32 if self.chance(0.3) and not depthwise else None)
        name, options = ("DEPTHWISE_CONV_2D", "DepthwiseConv2D") if depthwise else ("CONV_2D", "Conv2D")
        b = b if depthwise or self.chance(0.8) else None
        return self.op(name, [x, w, b], self.value([*shape, count]), options, **fields, **self.activation())

    def connect(self, x, zero=0):
        depth, count = x.size // x.shape[0], self.channels()
        w, scales = self.weights([count, depth], depth, None if zero or self.chance(0.5) else 0, zero)
        b = self.bias(x, scales, count, I32 if self.chance(0.3) else None) if self.chance(0.7) else None
        out = self.value([x.shape[0], count])
        return self.op("FULLY_CONNECTED", [x, w, b], out, "FullyConnected", **self.activation())

    @recipe(I16, F32)
    def layers(self, _):
        """Several, so that they can take turns."""
        x = self.convolve(self.convolve(self.image()), depthwise=True)
        return self.pool(self.op("ADD", [x, self.constant(x, x.shape[3:])], self.value(x.shape), "Add"))

    @recipe(I8, names=["short", "long", "whole"])
    def depthwise_in_time(self, style):
        x = self.given([self.r.choice([1, 1, 2]), self.r.randint(2, 40), 1, self.r.choice([4, 6, 24, 260])])
        kernels = {"short": [(3, 1), (9, 1)], "long": [(11, 1), (24, 1)], "whole": [(x.shape[1], 1)]}[style]
        whole = x.shape[1], 1, [x.shape[0], 1, 1], {"padding": VALID, "strideH": 1, "strideW": 1}
        return self.convolve(x, True, whole if style == "whole" else self.window(x, kernels, True))

    @recipe(I8)
    def few_outputs(self, _):
        x, count = self.given([1, self.r.choice([3, 64, 301])]), self.r.randint(1, 2)
        w, scales = self.weights([count, x.size], x.size, 0)
        return self.op(
            "FULLY_CONNECTED", [x, w, self.bias(x, scales, count)], self.value([1, count]), "FullyConnected"
        )

    @recipe(I8)
    def padded_maximum(self, _):
        x = self.convolve(self.image())
        margins = [[0, 0], *([self.r.randrange(3), self.r.randrange(3)] for _ in range(2)), [0, 0]]
        x = self.op(
            "PAD", [x, self.integers(margins)], self.like(x, [n + sum(m) for n, m in zip(x.shape, margins)])
        )
        kh, kw, shape, fields = self.window(x, [(3, 3), (3, 3), (2, 2)], False)
        return self.op(
            "MAX_POOL_2D",
            [x],
            self.like(x, [*shape, x.shape[3]]),
            "Pool2D",
            filterHeight=kh,
            filterWidth=kw,
            **fields,
        )

    @recipe(I16, F32)
    def dense_layer(self, _):
        return self.connect(self.given([self.r.randint(1, 3), self.r.choice([1, 7, 40, 256, 258, 601])]))

    @recipe(I8)
    def weights_with_a_zero_point(self, _):
        return self.connect(
            self.given([self.r.randint(1, 3), self.r.choice([3, 40, 301])]), self.r.choice([-9, 1, 127])
        )

    @recipe(*USUAL)
    def transposed(self, _):
        x, kernel, strides = (
            self.given([self.r.choice([1, 2]), *self.sizes(2), self.channels()]),
            self.sizes(2),
            self.sizes(2, 3),
        )
        padding, count = self.r.choice([SAME, VALID]), self.channels()
        sizes = [
            n * s if padding == SAME else n * s + max(k - s, 0)
            for n, k, s in zip(x.shape[1:], kernel, strides)
        ]
        w, scales = self.weights([count, *kernel, x.shape[3]], x.shape[3] * max(kernel), 0)
        shape, b = [x.shape[0], *sizes, count], [self.bias(x, scales, count)] * self.chance(0.6)
        fields = {"padding": padding, "strideH": strides[0], "strideW": strides[1], **self.activation()}
        return self.op(
            "TRANSPOSE_CONV", [self.integers(shape), w, x, *b], self.value(shape), "TransposeConv", **fields
        )

    @recipe(*USUAL, names=["computed", "constant"])
    def matrices(self, kind):
        (height, depth, width), turn_a, turn_b = self.sizes(3, 9), self.chance(0.3), self.chance(0.5)
        batches = self.sizes(self.r.randrange(3), 3)
        left, right = ([n if self.chance(0.7) else 1 for n in batches] for _ in range(2))
        a = self.given([*left, *([depth, height] if turn_a else [height, depth])])
        shape = [*([] if kind == "constant" else right), *([width, depth] if turn_b else [depth, width])]
        b = self.given(shape) if kind == "computed" else self.constant(self.value([1]), shape)
        out = self.value([*np.broadcast_shapes(a.shape[:-2], shape[:-2]), height, width], 5)
        return self.op("BATCH_MATMUL", [a, b], out, "BatchMatMul", adjX=turn_a, adjY=turn_b)

    @recipe(*USUAL)
    def lstm(self, _):
        batches, times, depth, cells = (
            *self.sizes(2, 3),
            self.r.choice([1, 5, 16, 259]),
            self.r.choice([1, 3, 8, 17]),
        )
        major = self.chance(0.3)
        x = self.given([times, batches, depth] if major else [batches, times, depth])
        forward = [self.weights([cells, depth], depth) for _ in range(4)]
        recurrent = [self.weights([cells, cells], cells)[0] for _ in range(4)]
        biases = [self.bias(x, scales, cells) for _, scales in forward]
        outputs = self.state(self.value([batches, cells], 0.25))
        scale, dtype = (None, F32) if self.dtype == F32 else (2.0 ** self.r.randint(-15, -9), I16)
        states = [outputs, self.state(self.tensor([batches, cells], scale, dtype=dtype))]
        inputs = [
            x,
            *(w for w, _ in forward),
            *recurrent,
            *[None] * 3,
            *biases,
            None,
            None,
            *states,
            *[None] * 4,
        ]
        fields = {"fusedActivationFunction": 4, "cellClip": self.r.choice([0, 0.8, 10]), "timeMajor": major}
        out = self.like(outputs, [*x.shape[:2], cells])
        return self.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, out, "UnidirectionalSequenceLSTM", **fields)

    @recipe(*USUAL)
    def svdf(self, _):
        """Here int16 is the type of the state."""
        kept, self.dtype = self.dtype, F32 if self.dtype == F32 else I8
        (batches, rank), units, memory = self.sizes(2, 2), self.r.choice([1, 4, 9]), self.r.randint(1, 6)
        x = self.given([batches, self.r.choice([3, 16, 41])])
        features, _ = self.weights([units * rank, x.shape[1]], x.shape[1])
        state = self.state(self.value([batches, memory * units * rank], 8 if kept == I8 else 2, kept))
        if kept == I8:  # where such a state saturates, the reference wraps round
            self.ranges[x.index] = (max(x.zero - 60, -128), min(x.zero + 60, 127))
            self.graph.tensors[state.index].quantization.zeroPoint = [self.r.randint(-40, 40)]
        scale = {I8: 1 / 300, I16: 1 / 80000}.get(kept)
        times = self.tensor([units * rank, memory], scale, 0, kept, self.noise([units * rank, memory], kept))
        bias = self.bias(state, times.scale and np.array([times.scale]), units)
        activation = self.r.choice([NONE, RELU]) if kept == F32 else RELU
        return self.op(
            "SVDF",
            [x, features, times, bias, state],
            self.value([batches, units]),
            "SVDF",
            rank=rank,
            fusedActivationFunction=activation,
        )

    def variable(self, like):
        name = f"variable{like.index}"

        def handle():
            return self.op("VAR_HANDLE", [], self.tensor([], dtype=object), "VarHandle", sharedName=name)

        with self.initialiser():
            values = self.noise(like.shape if self.chance(0.6) else [1], like.dtype) + np.zeros(
                like.shape, like.dtype
            )
            self.op(
                "ASSIGN_VARIABLE",
                [handle(), self.tensor(like.shape, like.scale, like.zero, like.dtype, values)],
                [],
            )
        variable = handle()
        return variable, self.op("READ_VARIABLE", [variable], like)

    def last_rows(self, x, rows):
        bounds = [self.integers(v) for v in ([0, -rows, 0, 0], [0] * 4, [1] * 4)]
        return self.op(
            "STRIDED_SLICE",
            [x, *bounds],
            self.like(x, [1, rows, *x.shape[2:]]),
            "StridedSlice",
            beginMask=13,
            endMask=15,
        )

    @recipe(*USUAL, names=["cut after", "cut before", "split"])
    def stream(self, style):
        x = self.given([1, self.r.randint(1, 3), self.r.choice([1, 1, 2]), self.r.choice([2, 6, 16])])
        past, new, rest = self.r.randint(1, 7), x.shape[1], x.shape[2:]
        variable, kept = self.variable(self.like(x, [1, past + new * (style == "cut before"), *rest]))
        parts = [self.last_rows(kept, past) if style == "cut before" else kept, x]
        window = self.op(
            "CONCATENATION", parts, self.like(x, [1, past + new, *rest]), "Concatenation", axis=1
        )
        self.op(
            "ASSIGN_VARIABLE",
            [variable, window if style == "cut before" else self.last_rows(window, past)],
            [],
        )
        if style == "split":
            halves = [self.like(x, [*window.shape[:3], rest[1] // 2]) for _ in range(2)]
            self.op("SPLIT", [self.integers(3), window], halves, "Split", numSplits=2)
            self.outputs.append(halves[0])
            window = self.last_rows(halves[1], self.r.randint(1, past + new))
        fields = {"padding": VALID, "strideH": 1, "strideW": 1}
        return self.convolve(window, self.chance(0.5), (window.shape[1], 1, [1, 1, rest[0]], fields))

    @recipe(*USUAL)
    def accumulator(self, _):
        """A variable that is no history, and is read after it is assigned too."""
        x = self.given(self.sizes(2))
        variable, before = self.variable(self.like(x, x.shape))
        self.op("ASSIGN_VARIABLE", [variable, self.op("SUB", [x, before], self.like(x, x.shape), "Sub")], [])
        self.outputs.append(before)
        return self.op("READ_VARIABLE", [variable], self.like(x, x.shape))

    def pair(self, alike=False, within=None):
        a = self.given(self.sizes(4))
        shape = [n if self.chance(0.6) else 1 for n in a.shape][self.r.randrange(4) :]
        return a, self.given(shape, a if alike else None, within=within)

    @recipe(I16, I32, F32, names=["ADD", "MUL", "MINIMUM", "MAXIMUM"])
    @recipe(I16, F32, names=["SUB"])
    @recipe(*USUAL, names=["SQUARED_DIFFERENCE"])
    @recipe(I8, F32, names=["PRELU"])
    def arithmetic(self, name):
        a, b = self.pair(alike=name.startswith(("MIN", "MAX")))
        out = self.like(a, a.shape) if name.startswith(("MIN", "MAX")) else self.value(a.shape, 3)
        fuses = name in ("ADD", "SUB", "MUL") and self.dtype != I32
        return self.op(
            name, [a, b], out, name.title() if fuses else None, **(self.activation() if fuses else {})
        )

    @recipe(I8, I32, F32, names=["DIV"])
    @recipe(F32, names=["FLOOR_DIV", "FLOOR_MOD"])
    def quotient(self, name):
        a, b = self.pair(within=self.r.choice([(45, 127), (-127, -45)]))
        self.ranges[a.index] = self.r.choice(
            [(45, 127), (-127, -45)]
        )  # the reference shifts too far for 0 and 1
        for x in a, b:
            if abs(x.zero) > 44:
                self.ranges[x.index] = (-60, 60)
        return self.op(name, [a, b], self.value(a.shape), "Div" if name == "DIV" else None)

    @recipe(I8, I32, F32, names=["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"])
    def comparison(self, name):
        a, b = self.pair(alike=self.chance(0.5))
        self.ranges[a.index] = self.ranges[b.index] = (-3, 3)
        return self.op(name, [a, b if self.chance(0.8) else a], self.value(a.shape, dtype=bool))

    @recipe(bool)
    def logic(self, _):
        a, b = self.pair()
        both = self.op("LOGICAL_AND", [a, b], self.value(a.shape))
        neither = self.op(
            "LOGICAL_NOT", [self.op("LOGICAL_OR", [a, b], self.value(a.shape))], self.value(a.shape)
        )
        self.outputs += [both, neither]
        return self.op("REDUCE_ALL", [a, self.integers([3])], self.value(a.shape[:3]), "Reducer")

    @recipe(*USUAL)
    def select(self, _):
        a, b = self.pair(alike=True)
        return self.op(
            "SELECT_V2", [self.given(a.shape[self.r.randrange(4) :], dtype=bool), a, b], self.like(a, a.shape)
        )

    @recipe(I16, F32, names=["LOGISTIC", "TANH", "RELU", "RELU6", "LEAKY_RELU", "ABS"])
    @recipe(*USUAL, names=["RSQRT"])
    @recipe(F32, names=["CEIL", "ROUND", "ELU", "HARD_SWISH", "EXP"])
    def curve(self, name):
        x = self.given([1, 3, 5, 40])
        if name in ("LOGISTIC", "TANH") and self.dtype == I16:
            x = self.given(
                x.shape, self.tensor([1], self.r.choice([2**-12, 2**-11, self.near(2e-4)]), 0, I16)
            )
            return self.op(name, [x], self.tensor(x.shape, 2**-15, 0, I16))
        if name == "RSQRT":
            x = self.given(
                x.shape, x.scale and self.tensor([1], x.scale, -128 if self.dtype == I8 else 0, x.dtype)
            )
            self.ranges[x.index] = {I8: None, I16: (0, 32767), F32: (0.01, 9)}[self.dtype]
        out = self.like(x, x.shape) if name == "RELU6" else self.value(x.shape)
        return (
            self.op(name, [x], out, "LeakyRelu", alpha=0.3)
            if name == "LEAKY_RELU"
            else self.op(name, [x], out)
        )

    @recipe(
        I16,
        names=[(F32, I16), (I16, F32), (I8, I16), (I16, I8), (I16, I16), (I16, I32), (I8, I32), (I32, I8)],
    )
    def requantize(self, types):
        def make(dtype):
            return (
                self.tensor([2, 50], self.near(1e-4), 0, I32)
                if dtype == I32
                else self.value([2, 50], dtype=dtype)
            )

        return self.op(
            "DEQUANTIZE" if types[1] == F32 else "QUANTIZE",
            [self.given([2, 50], make(types[0]))],
            make(types[1]),
        )

    @recipe(I32, names=[(I8, F32), (I32, F32), (F32, I32), (I16, I32), (I32, I8), (bool, F32)])
    def cast(self, types):
        return self.op("CAST", [self.given([3, 7], dtype=types[0])], self.value([3, 7], dtype=types[1]))

    @recipe(*USUAL, names=["SUM"])
    @recipe(I16, F32, names=["MEAN"])
    @recipe(I8, F32, names=["REDUCE_MIN"])
    @recipe(F32, names=["REDUCE_MAX"])
    @recipe(I16, names=["REDUCE_MAX", "REDUCE_MIN"], among=LITERT_RECIPES)
    @recipe(bool, names=["REDUCE_ANY"], among=LITERT_RECIPES)
    def reduction(self, name):
        x, axes, keep = (
            self.given(self.sizes(4)),
            self.r.sample(range(4), self.r.randint(1, 3)),
            self.chance(0.5),
        )
        shape = [1 if k in axes else n for k, n in enumerate(x.shape) if keep or k not in axes]
        out = (
            self.like(x, shape) if name.startswith("REDUCE") else self.value(shape, 4 if name == "SUM" else 1)
        )
        return self.op(name, [x, self.integers(axes)], out, "Reducer", keepDims=keep)

    @recipe(I8, F32, names=["ARG_MAX", "ARG_MIN"])
    def extreme_index(self, name):
        x, axis = self.given(self.sizes(3, 9)), self.r.randrange(3)
        out = self.value([n for k, n in enumerate(x.shape) if k != axis], dtype=I32)
        return self.op(name, [x, self.integers([axis])], out, name.title().replace("_", ""), outputType=2)

    def summand(self):
        """The reference takes the zero point off once too often."""
        return self.given(self.sizes(3), self.tensor([1], self.near(0.03)) if self.dtype == I8 else None)

    @recipe(I8, F32)
    def running_sum(self, _):
        x, fields = self.summand(), {"exclusive": self.chance(0.5), "reverse": self.chance(0.5)}
        return self.op(
            "CUMSUM", [x, self.integers(self.r.randint(-1, 2))], self.value(x.shape, 3), "Cumsum", **fields
        )

    @recipe(I8, F32)
    def add_n(self, _):
        x = self.summand()
        return self.op("ADD_N", [x, self.given(x.shape, x), self.given(x.shape, x)], self.value(x.shape, 3))

    @recipe(*USUAL, names=["SOFTMAX"])
    @recipe(I8, F32, names=["LOG_SOFTMAX", "L2_NORMALIZATION"])
    def rows(self, name):
        x = self.given([self.r.randint(1, 4), self.r.choice([1, 2, 10, 77])])
        grids = {
            "SOFTMAX": (2**-15, 0, I16) if self.dtype == I16 else (2**-16, -32768, I16),
            "LOG_SOFTMAX": (1 / 16, 127, I8),
            "L2_NORMALIZATION": (1 / 128, 0, I8),
        }
        out = self.value(x.shape) if self.dtype == F32 else self.tensor(x.shape, *grids[name])
        if name == "SOFTMAX":
            return self.op(name, [x], out, "Softmax", beta=self.r.choice([1, 0.5]))
        return self.op(name, [x], out, "L2Norm" if name == "L2_NORMALIZATION" else None)

    @recipe(F32)
    def l2_pool(self, _):
        x = self.image()
        kh, kw, shape, fields = self.window(x, [(2, 2), (3, 1)], False)
        return self.op(
            "L2_POOL_2D",
            [x],
            self.value([*shape, x.shape[3]]),
            "Pool2D",
            filterHeight=kh,
            filterWidth=kw,
            **fields,
            **self.activation(),
        )

    @recipe(I16, F32)
    def rearranged(self, _):
        x = self.given([1, *self.sizes(3)])
        margins = [[0, 0], *([self.r.randrange(3), self.r.randrange(3)] for _ in range(3))]
        shape = [n + sum(margin) for n, margin in zip(x.shape, margins)]
        x = self.op("PADV2", [x, self.integers(margins), self.constant(x, [1])], self.like(x, shape))
        return self.split_and_join(self.slice(x))

    @recipe(I8, F32)
    def mirror(self, _):
        x, mode = self.given(self.sizes(3)), self.r.randrange(2)
        margins = [[self.r.randrange(n + mode) for _ in range(2)] for n in x.shape]
        out = self.like(x, [n + sum(margin) for n, margin in zip(x.shape, margins)])
        return self.op("MIRROR_PAD", [x, self.integers(margins)], out, "MirrorPad", mode=mode)

    @recipe(I8, F32)
    def depth_and_space(self, _):
        (n, h, w, c), block = self.sizes(4, 3), self.r.choice([2, 3])
        x = self.given([n, h, w, c * block * block])
        y = self.op(
            "DEPTH_TO_SPACE", [x], self.like(x, [n, h * block, w * block, c]), "DepthToSpace", blockSize=block
        )
        y = self.op("REVERSE_V2", [y, self.integers([self.r.randrange(4)])], self.like(y, y.shape))
        return self.op("SPACE_TO_DEPTH", [y], self.like(x, x.shape), "SpaceToDepth", blockSize=block)

    @recipe(*USUAL)
    def unpack(self, _):
        x, axis = self.given(self.sizes(3, 3)), self.r.randint(-1, 2)
        parts = [self.like(x, np.delete(x.shape, axis)) for _ in range(x.shape[axis])]
        self.outputs += self.op("UNPACK", [x], parts, "Unpack", num=len(parts), axis=axis)[1:]
        return parts[0]

    @recipe(I8, F32)
    def repeat(self, _):
        x, shape = self.given([self.r.randint(1, 3), 1]), self.sizes(3)
        shape[1] = x.shape[0]
        self.outputs.append(self.op("FILL", [self.integers(shape), self.given([], x)], self.like(x, shape)))
        self.outputs.append(self.op("ZEROS_LIKE", [x], self.like(x, x.shape)))
        self.outputs.append(
            self.op(
                "BROADCAST_ARGS", [self.integers(x.shape), self.integers(shape)], self.value([3], dtype=I32)
            )
        )
        return self.op("BROADCAST_TO", [x, self.integers(shape)], self.like(x, shape))

    @recipe(I8, F32, among=LITERT_RECIPES)
    def tile(self, _):
        x, copies = self.given(self.sizes(3)), self.sizes(3, 3)
        return self.op("TILE", [x, self.integers(copies)], self.like(x, np.multiply(x.shape, copies)))

    @recipe(I8, F32)
    def update(self, _):
        x = self.given(self.sizes(3))
        part = self.given([self.r.randint(1, n) for n in x.shape], x)
        return self.op(
            "DYNAMIC_UPDATE_SLICE",
            [x, part, self.integers([self.r.randint(-1, 4) for _ in range(3)])],
            self.like(x, x.shape),
        )

    @recipe(I8, F32, names=["GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"])
    def indexed(self, name):
        x, axis, count = self.given(self.sizes(3)), self.r.randrange(3), self.r.randint(1, 4)
        if name == "GATHER":
            batch = x.shape[: self.r.randint(0, axis)]
            indices = self.given([*batch, count], dtype=I32, within=(0, x.shape[axis]))
            out = self.like(x, [*x.shape[:axis], count, *x.shape[axis + 1 :]])
            return self.op(name, [x, indices], out, "Gather", axis=axis, batchDims=len(batch))
        if name == "GATHER_ND":
            indices = self.given([count, axis + 1], dtype=I32, within=(0, min(x.shape)))
            return self.op(name, [x, indices], self.like(x, [count, *x.shape[axis + 1 :]]))
        indices = self.given([count], dtype=I32, within=(0, x.shape[0]))
        return self.op(name, [indices, self.constant(x, x.shape)], self.like(x, [count, *x.shape[1:]]))

    @recipe(F32, names=["fast", "regular"])
    def detector(self, style):
        """Scores are whole, so many are equal. Enough pass that the fast way leaves no slot unwritten."""
        count, classes, most = self.r.randint(40, 90), self.r.randint(1, 3), self.r.randint(1, 5)
        scores = self.given([1, count, classes + self.r.randrange(2)], within=(11, 16))
        inputs = [
            self.given([1, count, self.r.choice([4, 6])]),
            self.op("FLOOR", [scores], self.value(scores.shape)),
            self.value([count, 4], data=self.np.uniform([0, 0, 0.1, 0.1], [1, 1, 0.4, 0.4], [count, 4])),
        ]
        outputs = [self.value(shape) for shape in ([1, most, 4], [1, most], [1, most], [1])]
        fields = {"max_detections": most, "max_classes_per_detection": 1, "num_classes": classes}
        fields |= {"use_regular_nms": style == "regular", "detections_per_class": self.r.randint(1, 4)}
        fields |= {"nms_score_threshold": 15.0 if style == "regular" else 12.0, "nms_iou_threshold": 0.25}
        fields |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
        self.outputs += self.op("TFLite_Detection_PostProcess", inputs, outputs, **fields)[1:]
        return outputs[0]


class TypedCase:
    """As random_graphs.Case. LiteRT is the reference for what TensorFlow Lite Micro lacks."""

    def __init__(self, number, count=1, recipes=RECIPES, runs=12):
        graph = TypedGraph(number)
        for k in range(count):
            method, graph.dtype, name = recipes[(number + k) % len(recipes)]
            graph.summary.append(f"{method.__name__} {graph.dtype.__name__} {name}")
            graph.outputs.append(method(graph, name))
        self.model, self.summary = (
            graph.finish(graph.inputs, graph.outputs),
            "\n".join([f"case {number}", *graph.summary]),
        )
        self.output_count = len(graph.outputs)
        self.samples = [[graph.sample(tensor, run) for tensor in graph.inputs] for run in range(runs)]
        self.inputs = b"".join(values.tobytes() for sample in self.samples for values in sample)
        self.expected = list(self.in_micro() if recipes is RECIPES else self.in_litert())

    def in_micro(self):
        reference = runtime.Interpreter.from_bytes(self.model, arena_size=8 << 20)
        for sample in self.samples:
            for k, values in enumerate(sample):
                reference.set_input(values, k)
            reference.invoke()
            yield from (reference.get_output(k).copy() for k in range(self.output_count))

    def in_litert(self):
        reference = Interpreter(
            model_content=self.model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        reference.allocate_tensors()
        for sample in self.samples:
            for port, values in zip(reference.get_input_details(), sample):
                reference.set_tensor(port["index"], values)
            reference.invoke()
            yield from (reference.get_tensor(port["index"]) for port in reference.get_output_details())

    def check(self, outputs):
        """Floats may differ by 1e-4 of their tensor's largest; all else is exact."""
        at = 0
        for k, expected in enumerate(self.expected):
            ours = np.frombuffer(outputs, expected.dtype, expected.size, at).reshape(expected.shape)
            at += expected.nbytes
            if expected.dtype == F32:
                np.testing.assert_allclose(
                    ours, expected, 0, 1e-4 * max(abs(expected).max(), 0.01), err_msg=f"{k} of {self.summary}"
                )
            else:
                np.testing.assert_array_equal(ours, expected, f"{k} of {self.summary}")
        assert at == len(outputs)


def bundles(size):
    """Cases that between them have every pair once."""
    parts = math.ceil(len(RECIPES) / size)
    return [(n * size, size, RECIPES) for n in range(parts)] + [(0, len(LITERT_RECIPES), LITERT_RECIPES)]
