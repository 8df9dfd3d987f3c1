"""libtusker beside LiteRT with XNNPACK and ONNX Runtime, on one thread, in one process.

python bench/engine/peers.py SHARED_MODELS_FOLDER [--tusker build/tusker]    (after `pip install .`)
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tusker
from ai_edge_litert.interpreter import Interpreter
from onnxruntime import quantization
from tusker._library import library

Job = Callable[[], object]
ROUNDS, BATCH_SECONDS = 40, 0.002
FIRST_ROUNDS = 3
FLOAT_MODELS = ["mltk_keywords_float", "mnist_depthwise_float"]
FIRST_JOBS = [
    (
        "from ai_edge_litert.interpreter import Interpreter",
        "m = Interpreter(sys.argv[1], num_threads=1); m.allocate_tensors(); m.invoke()",
    ),
    (
        "import tusker",
        "m = tusker.Model(sys.argv[1]); m.run(numpy.zeros(m.inputs[0].shape, m.inputs[0].dtype))",
    ),
]
RANDOM = np.random.default_rng(1)


def race(jobs: list[Job]) -> list[float]:
    """Microseconds for each job: its best batch, out of rounds in which all take turns."""

    def batch(job: Job, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            job()
        return (time.perf_counter() - start) / count

    counts = [max(1, int(BATCH_SECONDS / min(batch(job, 1) for _ in range(3)))) for job in jobs]
    rounds = [[batch(job, count) for job, count in zip(jobs, counts)] for _ in range(ROUNDS)]
    return [min(times) * 1e6 for times in zip(*rounds)]


def noise(port: tusker.Port) -> Any:
    return RANDOM.integers(0, 256, port.shape).astype(port.dtype)


def through_c(model: tusker.Model) -> Job:
    """tk_model_run alone, which copies the input and the output."""
    model.run(noise(model.inputs[0]))
    handle = model._open_handle()
    return partial(library.tk_model_run, handle.pointer, *handle.idle[0].addresses)


def litert(path: Path, values: Any) -> Any:
    """The default interpreter, which hands what it can to XNNPACK, after its first run."""
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values)
    interpreter.invoke()
    return interpreter


def open_litert(path: Path) -> None:
    """The input is left as it is, which spares LiteRT the Python that finds and fills it."""
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    interpreter.invoke()


def first_in_a_process(path: Path) -> list[float]:
    """Microseconds to open and run once in a new process, after the imports: LiteRT's best, then Tusker's."""

    def once(imports: str, job: str) -> float:
        timed = f"start = time.thread_time(); {job}; print(time.thread_time() - start)"
        command = [sys.executable, "-c", f"import sys, time, numpy; {imports}; {timed}", str(path)]
        return float(subprocess.run(command, check=True, capture_output=True).stdout) * 1e6

    rounds = [[once(*job) for job in FIRST_JOBS] for _ in range(FIRST_ROUNDS)]
    return [min(times) for times in zip(*rounds)]


def against_litert(paths: list[Path]) -> None:
    print("| Model | Run | Python adds | Open and run, new process | Open and run, repeated |")
    print("|---|" + "---:|" * 4)
    ratios = []
    for path in paths:
        model = tusker.Model(path)
        values = noise(model.inputs[0])
        peer = litert(path, values)
        invoke = peer._interpreter.Invoke  # beneath its Python checks
        *runs, binding = race([invoke, through_c(model), partial(model.run, values)])
        repeated = race([partial(open_litert, path), partial(open_and_run, path, values)])
        pairs = [runs, first_in_a_process(path), repeated]
        ratios.append([theirs / ours for theirs, ours in pairs])
        cells = [f"{a:.{int(a < 100)}f} / {b:.{int(a < 100)}f} = {a / b:.2f}" for a, b in pairs]
        print(f"| {path.stem} | {cells[0]} | {binding - runs[1]:.1f} | {cells[1]} | {cells[2]} |", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios)]
    print(f"| geometric mean | {means[0]:.2f} | | {means[1]:.2f} | {means[2]:.2f} |\n")


def open_and_run(path: Path, values: Any) -> None:
    tusker.Model(path).run(values)


def onnx_session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Calibration:
    def __init__(self, name: str, samples: Any) -> None:
        self.get_next = partial(next, ({name: sample} for sample in samples), None)


def against_onnx_runtime(path: Path, tool: Path, work: Path) -> None:
    port = onnx_session(path).get_inputs()[0]
    samples = RANDOM.random((16, 1, *port.shape[1:]), np.float32)
    samples.tofile(work / "in.bin")
    command: list[str | Path] = [tool, "quantize", path, "--raw", work / "in.bin", "-o", work / "int8.tflite"]
    subprocess.run(command, check=True, capture_output=True)
    model = tusker.Model(work / "int8.tflite")
    forms = {"float": path}
    quantization.quant_pre_process(path, work / "folded.onnx", skip_symbolic_shape=True)
    for layout in quantization.QuantFormat:
        for kind in (quantization.QuantType.QUInt8, quantization.QuantType.QInt8):
            forms[f"{layout}, {kind}"] = target = work / f"{layout}{kind}.onnx"
            data = Calibration(port.name, samples)
            quantization.quantize_static(work / "folded.onnx", target, data, layout, activation_type=kind)
    jobs = [partial(onnx_session(form).run, None, {port.name: samples[0]}) for form in forms.values()]
    *theirs, ours = race([*jobs, partial(model.run, noise(model.inputs[0]))])
    print(f"| {path.stem} | µs | Ratio |\n|---|---:|---:|\n| Tusker, int8 | {ours:.0f} | |")
    for name, taken in zip(forms, theirs):
        print(f"| ONNX Runtime, {name} | {taken:.0f} | {taken / ours:.2f} |")


def in_float(models: Path, tool: Path, work: Path) -> None:
    """ONNX files go to Tusker and LiteRT by way of `tusker export`."""
    print("| Float model | Tusker, µs | LiteRT | ONNX Runtime |\n|---|---:|---:|---:|")
    for path in [
        *sorted(models.glob("onnx/*.onnx")),
        *(models / f"wide/{name}.tflite" for name in FLOAT_MODELS),
    ]:
        forms = {
            ".onnx": work / f"{path.stem}.onnx",
            ".tflite": work / f"{path.stem}.tflite",
            path.suffix: path,
        }
        other = "float32" if path.suffix == ".onnx" else "onnx"
        exported = next(form for form in forms.values() if form != path)
        subprocess.run(
            [tool, "export", path, "--format", other, "-o", exported], check=True, capture_output=True
        )
        model, session = tusker.Model(forms[".tflite"]), onnx_session(forms[".onnx"])
        port, values = session.get_inputs()[0], noise(model.inputs[0])
        feed = {port.name: values.reshape(1, *port.shape[1:])}
        jobs = [through_c(model), litert(forms[".tflite"], values)._interpreter.Invoke]
        ours, *theirs = race([*jobs, partial(session.run, None, feed)])
        print(
            f"| {path.stem} | {ours:.0f} | " + " | ".join(f"{t:.0f} = {t / ours:.2f}" for t in theirs) + " |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--tusker", type=Path, default=Path("build/tusker"))
    parser.add_argument("--also", type=Path, nargs="+", default=[], help="other int8 models to time")
    args = parser.parse_args()
    with (args.models / "manifest.tsv").open() as manifest:
        names = [row["name"] for row in csv.DictReader(manifest, delimiter="\t") if row["role"] == "speed"]
    against_litert([args.models / f"{name}.tflite" for name in names])
    if args.also:
        against_litert(args.also)
    with tempfile.TemporaryDirectory() as work:
        against_onnx_runtime(args.models / "onnx/hbonext_v12.onnx", args.tusker, Path(work))
        in_float(args.models, args.tusker, Path(work))


if __name__ == "__main__":
    main()
