"""Networks with random weights, in shapes that the other models lack."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/compiler"))
from builder import Builder  # noqa: E402

SCALE, RELU = 0.03, 1


class Conv(NamedTuple):
    channels: int  # 0 for a depthwise one
    kernel: tuple[int, int] = (3, 3)
    stride: int = 1
    pooled: bool = False


NETWORKS = {
    "vgg_45x61": (
        (45, 61, 3),
        [Conv(24), Conv(24, pooled=True), Conv(56), Conv(56, pooled=True), Conv(100), Conv(100)],
    ),
    "wide_28x28": ((28, 28, 64), [Conv(128), Conv(128), Conv(256, stride=2), Conv(256, stride=2)]),
    "separable_112x112": (
        (112, 112, 3),
        [
            Conv(20, stride=2),
            Conv(0, (5, 5)),
            Conv(72, (1, 1)),
            Conv(0, stride=2),
            Conv(200, (1, 1)),
            Conv(0, (7, 7), 2),
        ],
    ),
    "signal_1000": (
        (1, 1000, 6),
        [Conv(32, (1, 7), 2), Conv(32, (1, 5)), Conv(0, (1, 9)), Conv(64, (1, 3), 2), Conv(12, (1, 1))],
    ),
    "grey_240x320": ((240, 320, 1), [Conv(8, (5, 5)), Conv(16, pooled=True), Conv(32), Conv(2, (1, 1))]),
}


def build(shape: tuple[int, int, int], layers: list[Conv], dtype: Any) -> bytes:
    b, random, is_float = Builder(), np.random.default_rng(1), dtype == np.float32

    def image(*size: int) -> Any:
        return b.tensor([1, *size], None if is_float else SCALE, -128, dtype)

    x = first = image(*shape)
    for channels, kernel, stride, pooled in layers:
        height, width, depth = -(-x.shape[1] // stride), -(-x.shape[2] // stride), x.shape[3]
        size, count = [channels or 1, *kernel, depth], channels or depth
        weights = random.normal(0, 45, size).clip(-127, 127)
        scales = random.uniform(0.5, 1, count) / 45 / np.sqrt(weights.size / count)
        if is_float:
            operands = [
                b.tensor(size, dtype=dtype, data=weights * scales[0]),
                b.tensor([count], dtype=dtype, data=scales),
            ]
        else:
            operands = [
                b.tensor(size, scales, data=weights, axis=0 if channels else 3),
                b.tensor([count], scales * SCALE, dtype=np.int32, data=random.integers(-500, 500, count)),
            ]
        options = {"strideH": stride, "strideW": stride, "fusedActivationFunction": RELU}
        y = image(height, width, count)
        if channels:
            x = b.op("CONV_2D", [x, *operands], y, "Conv2D", **options)
        else:
            x = b.op("DEPTHWISE_CONV_2D", [x, *operands], y, "DepthwiseConv2D", depthMultiplier=1, **options)
        if pooled:
            pairs = dict.fromkeys(["filterHeight", "filterWidth", "strideH", "strideW"], 2)
            x = b.op("MAX_POOL_2D", [x], image(height // 2, width // 2, count), "Pool2D", padding=1, **pairs)
    return bytes(b.finish([first], [x]))


def write(folder: Path, dtype: Any) -> list[Path]:
    folder.mkdir()
    for name, (shape, layers) in NETWORKS.items():
        (folder / f"{name}.tflite").write_bytes(build(shape, layers, dtype))
    return [folder / f"{name}.tflite" for name in NETWORKS]
