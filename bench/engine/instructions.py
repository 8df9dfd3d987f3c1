"""The instructions that one run takes on Arm under QEMU, with the vector kernels and with the portable ones.

python bench/engine/instructions.py SHARED_MODELS_FOLDER [--build build]    (with -DTUSKER_BENCH=ON)
"""

import argparse
import csv
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/engine"))
import emulated  # noqa: E402

FLOAT_INPUTS = {
    "onnx/hbonext_v12.onnx": 32 * 32 * 3,
    "onnx/mnist_cntk.onnx": 28 * 28,
    "onnx/mobilenet_v2_035_128.onnx": 128 * 128 * 3,
    "wide/mltk_keywords_float.tflite": 69 * 70,
    "wide/mnist_depthwise_float.tflite": 28 * 28,
}


def count(folder: Path, size: int, run: Callable[[], bytes]) -> tuple[int, bytes]:
    """The instructions of a program that runs one input, less those when it runs none; and its output."""
    totals = []
    for inputs in (b"", random.Random(1).randbytes(size)):
        (folder / "in.bin").write_bytes(inputs)
        output = run()
        totals.append(int((folder / "log").read_text()))
    return totals[1] - totals[0], output


def plugin(build: Path, folder: Path) -> list[str | Path]:
    return ["-plugin", build / "libcount_instructions.so", "-d", "plugin", "-D", folder / "log"]


def on_aarch64(build: Path, program: Path, folder: Path, kernels: str) -> bytes:
    command = ["qemu-aarch64", "-cpu", emulated.CORES.get(kernels, "cortex-a72"), *plugin(build, folder)]
    return emulated.run(*command, program, folder, env=os.environ | {"TUSKER_KERNELS": kernels}).stdout


def count_floats(build: Path, program: Path, folder: Path, models: Path) -> None:
    """Both NEON sets have the same float kernels."""
    print("\n| Float model | AArch64 |\n|---|---:|")
    for name, size in FLOAT_INPUTS.items():
        (folder / "model.tflite").unlink(missing_ok=True)
        emulated.run(
            build / "tusker", "export", models / name, "--format", "float32", "-o", folder / "model.tflite"
        )
        instructions, _ = count(folder, 4 * size, partial(on_aarch64, build, program, folder, "neon"))
        print(f"| {Path(name).stem} | {instructions / 1e6:.2f} M |", flush=True)


def count_model(build: Path, program: Path, folder: Path, size: int) -> list[int]:
    def on_an547() -> bytes:
        emulated.run_on_an547(folder, *plugin(build, folder))
        return (folder / "out.bin").read_bytes()

    results = [
        count(folder, size, partial(on_aarch64, build, program, folder, kernels))
        for kernels in ("portable", *emulated.CORES)
    ]
    for target in ("portable", "cortex-m55"):
        emulated.build_for_an547(build / "tusker", folder, target)
        results.append(count(folder, size, on_an547))
    if len({output for _, output in results}) != 1:
        sys.exit("the outputs differ")
    return [instructions for instructions, _ in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"))
    args = parser.parse_args()
    with (args.models / "manifest.tsv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest, delimiter="\t") if row["role"] == "speed"]
    print("| Model | AArch64, portable | `neon` | `neon-dot` | Cortex-M55, portable | Helium |")
    print("|---|" + "---:|" * 5)
    with tempfile.TemporaryDirectory() as work:
        program = emulated.build_for_aarch64(Path(work))
        for row in rows:
            shutil.copyfile(args.models / f"{row['name']}.tflite", Path(work, "model.tflite"))
            counts = count_model(args.build.resolve(), program, Path(work), int(row["elements"]))
            cells = [f"{n / 1e6:.2f} M" for n in counts]
            for fast, plain in ((1, 0), (2, 0), (4, 3)):
                cells[fast] += f" (1/{counts[plain] / counts[fast]:.1f})"
            print(f"| {row['name']} | {' | '.join(cells)} |", flush=True)
        count_floats(args.build.resolve(), program, Path(work), args.models)


if __name__ == "__main__":
    main()
