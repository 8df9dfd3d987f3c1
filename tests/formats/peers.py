"""Runs a model file in Tusker and in other people's runtimes, on the same tensors."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
litert = pytest.importorskip("ai_edge_litert.interpreter")


def attempt(*arguments):
    command = [Path(os.environ["TUSKER_BUILD"]) / "tusker", *map(str, arguments)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=environment, check=False
    )


def tusker(*arguments, status=0):
    done = attempt(*arguments)
    assert done.returncode == status, done.stderr
    return done


def shared(name):
    path = Path(os.environ["TUSKER_SHARED"]) / name
    if not path.exists():
        pytest.skip(f"{path} is not there")
    return path


def in_tusker(model, inputs, folder):
    inputs.tofile(folder / "in.bin")
    tusker("run", model, "--raw", folder / "in.bin", "-o", folder / "out.bin")
    return np.fromfile(folder / "out.bin", inputs.dtype).reshape(len(inputs), -1)


def in_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model), options)
    name = session.get_inputs()[0].name
    return np.stack([np.concatenate([y.ravel() for y in session.run(None, {name: x})]) for x in inputs])


class LiteRT:
    def __init__(self, model):
        self.interpreter = litert.Interpreter(str(model), num_threads=1)
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]
        self.output = self.interpreter.get_output_details()[0]

    def run(self, inputs):
        outputs = []
        for x in inputs:
            self.interpreter.set_tensor(self.input["index"], x.reshape(self.input["shape"]))
            self.interpreter.invoke()
            outputs.append(self.interpreter.get_tensor(self.output["index"]).ravel())
        return np.stack(outputs)

    def encode(self, inputs):
        scale, zero_point = self.input["quantization"]
        return np.clip(np.round(inputs / scale) + zero_point, -128, 127).astype(np.int8)

    def decode(self, outputs):
        scale, zero_point = self.output["quantization"]
        return (outputs.astype(np.float32) - zero_point) * scale


def in_tflite_micro(model, inputs):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_file(str(model), arena_size=16 << 20)
    outputs = []
    for x in inputs:
        interpreter.set_input(x.reshape(interpreter.get_input_details(0)["shape"]), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).ravel().copy())
    return np.stack(outputs)


def channels_last(inputs):
    return np.ascontiguousarray(inputs.transpose(0, 1, 3, 4, 2))


def relative_error(values, expected):
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)
