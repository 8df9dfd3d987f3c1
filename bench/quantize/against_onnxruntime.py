"""Tusker's quantiser and float inference beside ONNX Runtime's, on 256 CIFAR-10 pictures.

Usage: against_onnxruntime.py TUSKER CIFAR10_DIR MODEL.onnx:BLACK,WHITE...
"""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from onnxruntime import quantization
from PIL import Image

COUNT = 256


def cpu_seconds(job: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    job()
    return sum(os.times()[:4]) - before


def session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(model), options)


def scores(model: Path, inputs: np.ndarray) -> np.ndarray:
    opened = session(model)
    return np.concatenate([opened.run(None, {opened.get_inputs()[0].name: x[None]})[0] for x in inputs])


def compare(tusker: Path, cifar: Path, model: Path, black: float, white: float, folder: Path) -> None:
    def run(*arguments: object) -> None:
        environment = {**os.environ, "OMP_NUM_THREADS": "1"}
        subprocess.run([tusker, *map(str, arguments)], check=True, capture_output=True, env=environment)

    port = session(model).get_inputs()[0]
    records = np.fromfile(cifar / "test_batch.bin", np.uint8, 2 * COUNT * 3073).reshape(-1, 3073)
    pictures = [
        Image.fromarray(r[1:].reshape(3, 32, 32).transpose(1, 2, 0)).resize(port.shape[2:]) for r in records
    ]
    (folder / "pictures").mkdir()
    for i, picture in enumerate(pictures[:COUNT]):
        picture.save(folder / "pictures" / f"{i}.png")
    inputs = (black + (white - black) / 255 * np.array(pictures).transpose(0, 3, 1, 2)).astype(np.float32)
    calibration, test = inputs[:COUNT], inputs[COUNT:]
    exact = scores(model, test)

    class Reader(quantization.CalibrationDataReader):
        batches = iter({port.name: x[None]} for x in calibration)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    int8 = folder / "int8.tflite"
    options = [
        "--format",
        "int8",
        "--data",
        folder / "pictures",
        f"--input-range={black},{white}",
        "-o",
        int8,
    ]
    our_time = cpu_seconds(lambda: run("export", model, *options))
    peer_time = cpu_seconds(
        lambda: quantization.quantize_static(
            onnx.load(model), folder / "int8.onnx", Reader(), per_channel=True
        )
    )

    interpreter = Interpreter(str(int8))
    scale, zero_point = interpreter.get_input_details()[0]["quantization"]
    np.clip(np.round(test.transpose(0, 2, 3, 1) / scale) + zero_point, -128, 127).astype(np.int8).tofile(
        folder / "in"
    )
    run("run", int8, "--raw", folder / "in", "-o", folder / "out")
    scale, zero_point = interpreter.get_output_details()[0]["quantization"]
    ours = (np.fromfile(folder / "out", np.int8).astype(np.float32).reshape(COUNT, -1) - zero_point) * scale

    test.tofile(folder / "in")
    our_float = cpu_seconds(lambda: run("run", model, "--raw", folder / "in", "-o", folder / "out"))
    peer_float = cpu_seconds(lambda: scores(model, test))
    print(model.name)
    for name, int8_scores, seconds, float_seconds in [
        ("Tusker", ours, our_time, our_float),
        ("ONNX Runtime", scores(folder / "int8.onnx", test), peer_time, peer_float),
    ]:
        error = np.linalg.norm(int8_scores - exact) / np.linalg.norm(exact)
        same = np.mean(int8_scores.argmax(1) == exact.argmax(1))
        print(
            f"  {name:<13} int8 error {error:.1%}, same class {same:.1%}, quantising {seconds:.2f} s, "
            f"float {1000 * float_seconds / COUNT:.2f} ms a picture"
        )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    for argument in sys.argv[3:]:
        path, levels = argument.rsplit(":", 1)
        low, high = map(float, levels.split(","))
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(sys.argv[1]), Path(sys.argv[2]), Path(path), low, high, Path(scratch))
