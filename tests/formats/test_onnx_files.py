"""Whole ONNX files as their makers write them: quantised, with open sizes, and with boxes beside scores."""

import json

import networks
import numpy as np
import pytest
from onnxruntime import quantization
from peers import LiteRT, in_onnxruntime, in_tusker, onnx, relative_error, shared, tusker
from PIL import Image

INPUTS = networks.inputs(24)


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = iter(INPUTS)

    def get_next(self):
        return next(({"x": x} for x in self.left), None)


def classifier(n):
    x = n.Relu(n.conv(pads=[1, 1, 1, 1], strides=[2, 2]))
    x = n.Add(x, n.conv(x, (6, 1), group=6, pads=[1, 1, 1, 1]))
    x = n.MaxPool(n.Mul(x, n.Sigmoid(x)), kernel_shape=[2, 2])
    return n.Gemm(n.Flatten(n.AveragePool(x, kernel_shape=[2, 2])), n.weights(5, 36), n.weights(5), transB=1)


def detector(n):
    boxes = n.Mul(n.Sigmoid(n.conv(channels=(4, 3))), 640.0)
    return n.Reshape(n.Concat(boxes, n.Sigmoid(n.conv(channels=(2, 3))), axis=1), [1, 6, -1])


def scaled_detector(n):
    sizes = np.array([640.0] * 4 + [1] * 2).reshape(6, 1)
    return n.Mul(n.Reshape(n.Sigmoid(n.conv()), [1, 6, -1]), sizes)


def save(build, path, **options):
    network = networks.Network()
    onnx.save(network.model(build(network), 13, **options), path)
    return path


@pytest.mark.parametrize("name", ["conv1d", "qdq", "avgpool-ceil"])
def test_cases(name, tmp_path):
    case = shared("cases/onnx") / name
    tusker("run", f"{case}.onnx", "--raw", f"{case}.in.bin", "-o", tmp_path / "out.bin")
    ours, expected = np.fromfile(tmp_path / "out.bin", np.float32), np.fromfile(f"{case}.ort.bin", np.float32)
    np.testing.assert_allclose(ours, expected, 1e-4, 1e-5)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
def test_qdq_runs_in_int8_as_onnxruntime_does(activations, per_channel, tmp_path):
    model = tmp_path / "qdq.onnx"
    kind = quantization.QuantType[activations]
    original = save(classifier, tmp_path / "float.onnx")
    quantization.quantize_static(original, model, Reader(), per_channel=per_channel, activation_type=kind)
    ours, theirs = in_tusker(model, INPUTS, tmp_path), in_onnxruntime(model, INPUTS)
    step = np.diff(np.unique(theirs)).min()
    assert np.abs(ours - theirs).max() < 1.01 * step and np.mean(ours != theirs) < 0.3
    layers = json.loads(tusker("profile", model, "-t", "cortex-m4", "--json").stdout)["layers"]
    heavy = [layer["kernel"] for layer in layers if "CONV" in layer["name"] or "FULLY" in layer["name"]]
    assert len(heavy) == 3 and not any("f32" in kernel for kernel in heavy)


def test_open_sizes_are_fixed_by_an_option(tmp_path):
    model = save(lambda n: n.conv(), tmp_path / "open.onnx", shape=("batch", 3, "height", "width"))
    INPUTS.tofile(tmp_path / "in.bin")
    command = ["run", model, "--raw", tmp_path / "in.bin", "-o", tmp_path / "out.bin"]
    assert "--input-shape" in tusker(*command, status=1).stderr
    assert "fixes axis 1 at 3" in tusker(*command, "--input-shape", "1x4x9x8", status=1).stderr
    assert "its 4 sizes" in tusker(*command, "--input-shape", "9x8", status=1).stderr
    tusker(*command, "--input-shape", "1x3x9x8")
    ours = np.fromfile(tmp_path / "out.bin", np.float32)
    np.testing.assert_allclose(ours, in_onnxruntime(model, INPUTS).ravel(), 1e-4, 1e-4)


def test_a_sum_of_sizes_divides_as_an_integer(tmp_path):
    def build(n):
        total = n.ReduceSum(n.Shape("x"), keepdims=0)
        return n.Add("x", n.Cast(n.Div(total, np.int64(2)), to=onnx.TensorProto.FLOAT))

    model = save(build, tmp_path / "sizes.onnx")
    np.testing.assert_allclose(in_tusker(model, INPUTS, tmp_path), in_onnxruntime(model, INPUTS))


def rows_in_int8(model, inputs):
    peer = LiteRT(model)
    return peer.run(peer.encode(inputs)).reshape(len(inputs), 6, -1)


@pytest.mark.parametrize("build", [detector, scaled_detector])
def test_scores_survive_beside_boxes(build, tmp_path):
    model = save(build, tmp_path / "detector.onnx")
    INPUTS.tofile(tmp_path / "in.bin")
    tusker("quantize", model, "--raw", tmp_path / "in.bin", "-o", tmp_path / "int8.tflite")
    ours, exact = (
        rows_in_int8(tmp_path / "int8.tflite", INPUTS),
        in_onnxruntime(model, INPUTS).reshape(24, 6, -1),
    )
    assert np.abs(ours - exact)[:, 4:].max() < 0.02 and relative_error(ours, exact) < 0.02


def test_the_case_of_boxes_and_scores(tmp_path):
    case = shared("cases/onnx") / "boxes-and-scores"
    tusker("quantize", f"{case}.onnx", "--raw", f"{case}.in.bin", "-o", tmp_path / "int8.tflite")
    ours = rows_in_int8(
        tmp_path / "int8.tflite", np.fromfile(f"{case}.in.bin", np.float32).reshape(-1, 3, 6, 6)
    )
    assert np.abs(ours - np.fromfile(f"{case}.ort.bin", np.float32).reshape(ours.shape))[:, 4:].max() < 0.02


def test_a_detector_is_calibrated_on_pictures(tmp_path):
    model, pictures = save(detector, tmp_path / "detector.onnx"), np.uint8((INPUTS[:, 0] + 1.5) * 85)
    (tmp_path / "pictures").mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture.transpose(1, 2, 0)).save(tmp_path / f"pictures/{number}.png")
    tusker("quantize", model, "--data", tmp_path / "pictures", "-o", tmp_path / "int8.tflite")
    ours = rows_in_int8(tmp_path / "int8.tflite", pictures.transpose(0, 2, 3, 1) / 255)
    exact = in_onnxruntime(model, np.float32(pictures[:, None] / 255)).reshape(ours.shape)
    assert np.abs(ours - exact)[:, 4:].max() < 0.02


def test_a_ruined_model_is_not_written(tmp_path):
    """The second channel is a thousandth of the first, and then all that counts."""
    sizes = np.array([1000.0, 1.0]).reshape(2, 1, 1, 1)
    pick = np.array([0.0, 1.0]).reshape(1, 2, 1, 1)
    model = save(lambda n: n.Conv(n.Conv("x", n.weights(2, 3, 1, 1) * sizes), pick), tmp_path / "m.onnx")
    INPUTS.tofile(tmp_path / "in.bin")
    done = tusker("quantize", model, "--raw", tmp_path / "in.bin", "-o", tmp_path / "int8.tflite", status=1)
    assert "ruin" in done.stderr and not (tmp_path / "int8.tflite").exists()
