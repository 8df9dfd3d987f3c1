"""PyTorch's side of compare.py: peer_pytorch.py MODEL SECONDS THREADS."""

import sys
from pathlib import Path

import timing
import torch
from torch import nn

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "train"))
import torch_blocks as blocks  # noqa: E402


def sagadin(f1: int, f2: int, f3: int, dense: int, dropout: float) -> nn.Module:
    """Pooling before the ReLU gives the same network and is faster."""
    return nn.Sequential(
        *[blocks.Same(1, f1, (3, 4)), nn.MaxPool2d(2), nn.ReLU(True)],
        *[blocks.Same(f1, f2, (3, 4)), nn.MaxPool2d(2), nn.ReLU(True)],
        *[blocks.Same(f2, f3, (3, 4)), nn.ReLU(True), blocks.FlattenPixels()],
        *[nn.Linear(15 * 20 * f3, dense), nn.ReLU(True), nn.Dropout(dropout), nn.Linear(dense, 4)],
    )


def mobilenet_v2(width: float, classes: int) -> nn.Module:
    rows = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    i = blocks.round_to(32 * width, 8)
    layers = [blocks.conv(3, i, 3, 2, nn.ReLU6)]
    for t, c, n, s in rows:
        o = blocks.round_to(c * width, 8)
        for repeat in range(n):
            layers.append(blocks.inverted_residual(i, o, 1 if repeat else s, t, nn.ReLU6))
            i = o
    return nn.Sequential(*layers, blocks.conv(i, 1280, act=nn.ReLU6), blocks.head(1280, classes, 0.2))


def main(name: str, seconds: float, threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    height, width, channels, classes = timing.SHAPES[name]
    if name in timing.SAGADIN:
        model = sagadin(*timing.SAGADIN[name])
    else:
        model = mobilenet_v2(0.35, classes) if name == "mobilenet-v2" else blocks.hbonext_v12a(classes)
    model = model.to(memory_format=torch.channels_last)
    images = torch.rand(timing.BATCH, height, width, channels).permute(0, 3, 1, 2)
    labels = torch.randint(classes, [timing.BATCH])
    optimiser = torch.optim.Adam(model.parameters(), timing.RATE, fused=True)

    def step() -> None:
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimiser.step()

    timing.time_steps(step, seconds, sum(p.numel() for p in model.parameters()))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
