"""Small ONNX models, one for each way in which exporters spell a layer. Each takes "x", Nx3x9x8."""

import numpy as np
from peers import onnx

SHAPE = (1, 3, 9, 8)
END = 2**63 - 1


class Network:
    """`net.Conv(x, weights, pads=[...])` appends that node and gives the name of its output."""

    def __init__(self):
        self.random = np.random.default_rng(7)
        self.nodes, self.constants = [], []

    def name_of(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(onnx.numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, operator):
        def append(*inputs, outputs=1, **attributes):
            names = [f"t{len(self.nodes)}_{i}" for i in range(outputs)]
            self.nodes.append(
                onnx.helper.make_node(operator, [self.name_of(i) for i in inputs], names, **attributes)
            )
            return names if outputs > 1 else names[0]

        return append

    def weights(self, *shape):
        return self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    def conv(self, x="x", channels=(6, 3), kernel=(3, 3), **attributes):
        return self.Conv(x, self.weights(*channels, *kernel), self.weights(channels[0]) / 4, **attributes)

    def norm(self, x, channels=6):
        return self.BatchNormalization(x, *self.random.uniform(0.5, 1.5, (4, channels)), epsilon=1e-3)

    def model(self, output, opset, shape=("batch", *SHAPE[1:])):
        port = onnx.helper.make_tensor_value_info
        ports = [port("x", onnx.TensorProto.FLOAT, shape)], [port(output, onnx.TensorProto.FLOAT, None)]
        graph = onnx.helper.make_graph(self.nodes, "test", *ports, self.constants)
        return onnx.helper.make_model(
            graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=8
        )


def written_out_mish(n):
    x = n.conv()
    return n.Mul(x, n.Tanh(n.Softplus(x)))


def swish(n):
    x = n.conv()
    return n.Mul(x, n.Sigmoid(x))


def activation_with_two_readers(n):
    x = n.Tanh(n.conv())
    return n.Concat(n.conv(x, (4, 6), (1, 1)), n.Mul(n.Relu(x), 3.0), x, axis=1)


def squeeze_and_excite(n):
    x = n.Relu(n.conv())
    return n.Mul(x, n.HardSigmoid(n.conv(n.GlobalAveragePool(x), (6, 6), (1, 1)), alpha=1 / 6))


def view_with_dynamic_batch(n):
    x = n.Relu(n.conv())
    batch = n.Unsqueeze(n.Gather(n.Shape(x), 0), [0])
    return n.Gemm(n.Reshape(x, n.Concat(batch, [-1], axis=0)), n.weights(5, 252), n.weights(5), transB=1)


def half_of_the_channels(n):
    x = n.conv()
    half = n.Div(n.Add(n.Gather(n.Shape(x), [1]), [1]), [2])
    return n.Concat(n.Slice(x, half, [END], [1]), n.Relu(n.Slice(x, [0], half, [1])), axis=1)


def channel_shuffle(n):
    left, right = n.Split(n.conv(), axis=1, outputs=2)
    joined = n.Concat(left, n.conv(right, (3, 3), (1, 1)), axis=1)
    return n.Reshape(n.Transpose(n.Reshape(joined, [0, 2, 3, 7, 6]), perm=[0, 2, 1, 3, 4]), [0, -1, 7, 6])


def functional_pad(n):
    zeros = n.ConstantOfShape([4], value=onnx.numpy_helper.from_array(np.zeros(1, np.int64)))
    pairs = n.Slice(n.Reshape(n.Concat([0, 1, 2, 1], zeros, axis=0), [-1, 2]), [-1], [-END], [0], [-1])
    return n.conv(n.Pad("x", n.Cast(n.Reshape(n.Transpose(pairs), [-1]), to=onnx.TensorProto.INT64)))


def keras_head(n):
    flat = n.Reshape(n.Transpose(n.Relu(n.conv()), perm=[0, 2, 3, 1]), [-1, 252])
    return n.Softmax(n.Add(n.MatMul(flat, n.weights(5, 252).T), n.weights(5)))


def residual(n):
    x = n.Relu(n.norm(n.conv()))
    return n.Relu(n.Add(x, n.norm(n.conv(x, (6, 6), pads=[1] * 4))))


def dead_channels(n):
    weights = n.weights(4, 3, 3, 3) * np.array([1, 0, 1e-12, 0]).reshape(4, 1, 1, 1)
    return n.Conv("x", weights, [0.1, 2.0, -1.5, 0.0])


def dense(n, x, count=6):
    return n.Gemm(n.Flatten(x), n.weights(5, count), n.weights(5), transB=1)


def resize(mode, transformation, **attributes):
    attributes.update(mode=mode, coordinate_transformation_mode=transformation)
    return lambda n: n.Resize(n.conv(), "", [1.0, 1.0, 2.0, 3.0], **attributes)


def pool(operator, **attributes):
    return lambda n: getattr(n, operator)(
        n.conv(), **{"kernel_shape": [3, 3], "strides": [2, 2], **attributes}
    )


BY_CHANNEL = np.array([0.4, 0.5, 0.7]).reshape(3, 1, 1)
FUNCTIONS = [
    written_out_mish,
    swish,
    activation_with_two_readers,
    squeeze_and_excite,
    view_with_dynamic_batch,
    half_of_the_channels,
    channel_shuffle,
    functional_pad,
    keras_head,
    residual,
    dead_channels,
]
OPSET_13 = {function.__name__: function for function in FUNCTIONS} | {
    "transposed": lambda n: n.Relu(n.norm(n.ConvTranspose("x", n.weights(3, 6, 2, 2), strides=[2, 2]))),
    "transposed_as_same": lambda n: n.ConvTranspose(
        "x", n.weights(3, 5, 4, 4), n.weights(5), strides=[2, 2], pads=[1] * 4
    ),
    "transposed_and_cropped": lambda n: n.ConvTranspose(
        "x", n.weights(3, 4, 3, 2), strides=[2, 3], pads=[1, 0, 1, 1], output_padding=[1, 2]
    ),
    "symmetric_stride": lambda n: n.conv(strides=[2, 2], pads=[1] * 4),
    "same_upper": lambda n: n.conv(kernel=(3, 4), strides=[2, 1], auto_pad="SAME_UPPER"),
    "same_lower": lambda n: n.conv(kernel=(2, 4), auto_pad="SAME_LOWER"),
    "dilated": lambda n: n.conv(channels=(19, 3), dilations=[2, 3], pads=[2, 3, 2, 3]),
    "grouped": lambda n: n.conv(n.conv(), (4, 3), group=2),
    "depthwise": lambda n: n.Clip(
        n.conv(n.conv(channels=(21, 3)), (21, 1), group=21, pads=[1] * 4), 0.0, 6.0
    ),
    "depth_multiplier": lambda n: n.conv(channels=(6, 1), group=3),
    "norm_after_relu": lambda n: n.norm(n.Relu(n.conv())),
    "norm_after_dense": lambda n: n.norm(dense(n, n.GlobalMaxPool(n.conv())), 5),
    "normalised_input": lambda n: n.conv(n.Div(n.Sub("x", BY_CHANNEL), BY_CHANNEL), pads=[1] * 4),
    "lone_relu6": lambda n: n.Clip(n.MaxPool(n.Mul(n.conv(), 5.0), kernel_shape=[2, 2]), 0.0, 6.0),
    "clip": lambda n: n.Clip(n.conv(), -0.5, 0.8),
    "elu": lambda n: n.Elu(n.conv()),
    "elu_alpha": lambda n: n.Elu(n.conv(), alpha=0.3),
    "leaky_relu": lambda n: n.LeakyRelu(n.conv(), alpha=0.2),
    "prelu": lambda n: n.PRelu(n.conv(channels=(3, 3)), BY_CHANNEL),
    "sigmoid": lambda n: n.Sigmoid(n.conv()),
    "large_softplus": lambda n: n.Softplus(n.Mul(n.conv(), 60.0)),
    "padded_max_pool": pool("MaxPool", pads=[1] * 4),
    "ceiling_max_pool": pool("MaxPool", ceil_mode=1),
    "average_with_zeros": pool("AveragePool", pads=[1] * 4, count_include_pad=1),
    "average_without_zeros": pool("AveragePool", pads=[1] * 4, strides=[1, 1]),
    "ceiling_average": pool("AveragePool", kernel_shape=[2, 2], ceil_mode=1, count_include_pad=1),
    "nearest": resize("nearest", "asymmetric", nearest_mode="floor"),
    "nearest_half_pixel": resize("nearest", "half_pixel"),
    "linear": resize("linear", "pytorch_half_pixel"),
    "linear_corners": resize("linear", "align_corners"),
    "mean_over_image": lambda n: dense(n, n.ReduceMean(n.conv(), axes=[2, 3], keepdims=0)),
    "mean_over_channels": lambda n: n.ReduceMean(n.conv(), axes=[1]),
    "mean_over_rows": lambda n: n.ReduceMean(n.conv(), axes=[-2], keepdims=0),
    "softmax_over_channels": lambda n: n.Softmax(n.conv(), axis=1),
    "log_softmax": lambda n: n.LogSoftmax(dense(n, n.Dropout(n.conv()), 252)),
    "scaled_gemm": lambda n: n.Gemm(
        n.Flatten("x"), n.weights(4, 216).T, n.weights(1, 4), alpha=2.0, beta=0.5
    ),
    "strided_slice": lambda n: n.Slice(n.conv(), [1, -1], [END, -END], [2, 3], [2, -1]),
    "one_channel": lambda n: n.Gather(n.conv(), -2, axis=1),
    "pad_with_value": lambda n: n.Pad(n.conv(), [0, 1, 0, 2, 0, 0, 1, 0], 0.5),
    "one_dimension": lambda n: n.GlobalAveragePool(
        n.MaxPool(
            n.Relu(n.norm(n.conv(n.Reshape("x", [1, 3, 72]), kernel=(5,), pads=[4, 0], dilations=[2]))),
            kernel_shape=[3],
            strides=[2],
        )
    ),
    "one_dimension_turned": lambda n: n.Transpose(
        n.conv(n.Transpose(n.Reshape("x", [1, 72, 3]), perm=[0, 2, 1]), (3, 1), (3,), group=3), perm=[2, 0, 1]
    ),
    "overhanging_average": lambda n: n.AveragePool(
        n.conv(), kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1, count_include_pad=1
    ),
    "attention": lambda n: n.ReduceSum(
        n.MatMul(
            n.Softmax(n.MatMul(x := n.Reshape("x", [1, 9, 24]), n.Transpose(n.Mul(x, 0.1), perm=[0, 2, 1]))),
            x,
        ),
        [1],
    ),
    "dilated_max_pool": lambda n: n.MaxPool(n.conv(), kernel_shape=[2, 2], dilations=[2, 3]),
    "cubic_resize": lambda n: n.Resize(n.conv(), "", [1.0, 1.0, 1.5, 2.0], mode="cubic"),
    "grouped_transposed": lambda n: n.ConvTranspose(
        n.conv(), n.weights(6, 2, 2, 3), group=2, dilations=[2, 1]
    ),
    "pixel_shuffle": lambda n: n.DepthToSpace(n.conv(channels=(8, 3)), blocksize=2, mode="CRD"),
    "instance_norm": lambda n: n.InstanceNormalization(n.conv(), np.linspace(0.5, 1.5, 6), n.weights(6)),
}
CASES = {name: (13, build) for name, build in OPSET_13.items()} | {
    "old_attributes": (
        9,
        lambda n: n.Slice(n.Clip(n.Pad("x", pads=[0, 0, 1, 1] * 2), max=0.5), starts=[1], ends=[3], axes=[1]),
    ),
    "old_upsample": (9, lambda n: n.Upsample(n.conv(), [1.0, 1.0, 2.0, 2.0])),
    "old_softmax": (11, lambda n: n.Softmax(n.conv(channels=(2, 3), kernel=(8, 7)))),
    "hard_swish": (14, lambda n: n.HardSwish(n.conv())),
    "mish": (18, lambda n: n.Mish(n.Mul(n.conv(), 3.0))),
    "axes_as_input": (18, lambda n: dense(n, n.ReduceMean(n.conv(), [-1, -2]))),
    "gelu_by_tanh": (20, lambda n: n.Gelu(n.conv(), approximate="tanh")),
    "erf": (13, lambda n: n.Erf(n.Mul(n.conv(), 2.0))),
    "gelu": (20, lambda n: n.Gelu(n.conv())),
}


def save(case, path):
    opset, build = CASES[case]
    network = Network()
    onnx.save(network.model(build(network), opset), path)
    return path


def inputs(count, shape=SHAPE):
    return np.random.default_rng(1).uniform(-1.5, 1.5, (count, *shape)).astype(np.float32)
