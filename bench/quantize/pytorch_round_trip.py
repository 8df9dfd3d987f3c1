"""Trains a small CIFAR-10 network briefly in PyTorch, and takes it to C for a Cortex-M4 with two commands.

Usage: pytorch_round_trip.py TUSKER CIFAR10_DIR OUT_DIR
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

MEAN, STD = (0.491, 0.482, 0.447), (0.247, 0.243, 0.262)
BATCH, EPOCHS = 64, 1


def read(files: list[Path]) -> tuple[torch.Tensor, torch.Tensor]:
    records = torch.from_numpy(np.concatenate([np.fromfile(f, np.uint8) for f in files]).reshape(-1, 3073))
    return records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0].long()


def normalised(pictures: torch.Tensor) -> torch.Tensor:
    return (pictures / 255 - torch.tensor(MEAN).view(3, 1, 1)) / torch.tensor(STD).view(3, 1, 1)


def block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            block(3, 16, stride=2), nn.Mish(), block(16, 32), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
        )
        self.residual = nn.Sequential(
            block(32, 64, 1), nn.ReLU6(), block(64, 64, groups=64), nn.ReLU6(), block(64, 32, 1)
        )
        self.last = nn.Sequential(block(32, 64, stride=2), nn.SiLU())
        self.head = nn.Linear(64 * 4 * 4, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.stem(x)
        x = self.last(x + self.residual(x))
        return self.head(x.view(x.size(0), -1))


def train(cifar: Path) -> Network:
    pictures, labels = read(sorted(cifar.glob("data_batch_*.bin")))
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters())
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(labels)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=len(batches))
    for batch in batches:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(normalised(pictures[batch])), labels[batch]).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def main(tusker: Path, cifar: Path, out: Path) -> None:
    def run(*arguments: object) -> str:
        return subprocess.run(
            [tusker, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    torch.manual_seed(1)
    torch.set_num_threads(1)
    network = train(cifar)
    test = cifar / "test_batch.bin"
    pictures, labels = read([test])
    with torch.no_grad():
        verdicts = torch.cat([network(normalised(part)).argmax(1) for part in pictures.split(250)])
    print(f"PyTorch: {(verdicts == labels).float().mean():.2%}", flush=True)

    out.mkdir(parents=True, exist_ok=True)
    onnx, int8 = out / "net.onnx", out / "net.tflite"
    torch.onnx.export(
        network, (normalised(pictures[:1]),), onnx, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False
    )
    normalisation = ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
    print(run("quantize", onnx, "--data", cifar, *normalisation, "-o", int8))
    print(f"Tusker, int8: {json.loads(run('eval', int8, test, '--json'))['accuracy']:.2%}", flush=True)
    run("compile", int8, "--target", "cortex-m4", "--name", "model", "-o", out / "c")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
