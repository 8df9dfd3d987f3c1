"""Measures the figures that the .tsv files beside this one record.

    TUSKER_BUILD=build/test build/venv/bin/python tests/pinned/figures.py [compiler|losses|...]

rewrites those files, so that a commit which means to change a figure shows it in its diff.
"""

import csv
import hashlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
BUILD = Path(os.environ.get("TUSKER_BUILD", SOURCE / "build")).resolve()
SHARED = Path(os.environ.get("TUSKER_SHARED", SOURCE.parent / "shared"))
TARGETS = ["cortex-m4", "cortex-m7"]
TRAINED = ["338b", "0b", "hbonext-v1.2b", "172b"]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tusker(*arguments):
    return run(BUILD / "tusker", *arguments)


def read_table(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def benchmark_models():
    models = sorted(SOURCE.glob("models/*.tflite"))
    if (manifest := SHARED / "models/manifest.tsv").exists():
        models += [
            SHARED / f"models/{r['name']}.tflite" for r in read_table(manifest) if r["role"] == "speed"
        ]
    return models


def compiler(scratch):
    for model in benchmark_models():
        for target in TARGETS:
            name, folder = f"{model.stem} {target}", scratch / model.stem / target
            tusker("compile", model, "--target", target, "--name", "model", "-o", folder)
            code = b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
            profile = json.loads(tusker("profile", model, "--target", target, "--json"))
            costs = {key: profile[key] for key in ["cycles", "ram_bytes", "flash_bytes"]}
            yield {"name": name, **costs, "generated_c": hashlib.sha256(code).hexdigest()[:16]}


def firmware(scratch):
    run("cmake", "-S", SOURCE / "node/firmware", "-B", scratch, f"-DTUSKER={BUILD / 'tusker'}")
    run("cmake", "--build", scratch, "-j", 2)
    for image in sorted(scratch.glob("*.elf")):
        text, data, bss = map(int, run("arm-none-eabi-size", image).splitlines()[1].split()[:3])
        yield {"name": image.stem, "flash_bytes": text + data, "ram_bytes": data + bss}


def losses(scratch):
    """Colour pictures of noise with a bar whose place is the class: no renderer or stretch touches them."""
    random = np.random.default_rng(1)
    for number in range(192):
        pixels = random.integers(0, 160, (32, 32, 3), dtype=np.uint8)
        pixels[8 * (number % 3) + 4 :][:6] += 60
        path = scratch / f"data/class{number % 3}/{number}.ppm"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P6 32 32 255\n" + pixels.tobytes())
    options = "--input 32x32x3 --epochs 3 --batch 32 --validation 0 --augment none --qat-epochs 0 --threads 1"
    options += " --optimiser sgd --rate 0.002 --json"
    for arch in TRAINED:
        result = tusker(
            "train", "--arch", arch, "--data", scratch / "data", "-o", scratch / arch, *options.split()
        )
        history = json.loads(result)["epochs"]
        yield {"name": arch} | {f"epoch_{n + 1}": f"{epoch['loss']:.4f}" for n, epoch in enumerate(history)}


def accuracy(scratch):
    with tarfile.open(SHARED / "data/thermal/test.tar.gz") as archive:
        archive.extractall(scratch)
    run(SHARED / "data/cifar10/unpack", scratch / "cifar10")
    photos = [(f"{name}-cifar10", "cifar10/test_batch.bin") for name in ("hbonext", "residual")]
    for model, data in [("elephant", "test"), *photos]:
        result = json.loads(tusker("eval", SOURCE / f"models/{model}.tflite", scratch / data, "--json"))
        yield {"name": model} | {key: f"{result[key]:.4f}" for key in ["accuracy", "balanced_accuracy"]}


def record(measure):
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(measure(Path(scratch)))
    with (HERE / f"{measure.__name__}.tsv").open("w") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    for measure in [compiler, firmware, losses, accuracy]:
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            record(measure)
