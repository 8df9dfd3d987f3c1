"""libtusker beside LiteRT with XNNPACK and ONNX Runtime, on one thread, in one process.

python bench/engine/peers.py SHARED_MODELS_FOLDER [--tusker build/tusker]    (after `pip install .`)
"""

import argparse
import csv
import ctypes
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnxruntime
import shapes
import tusker
from ai_edge_litert.interpreter import Interpreter
from onnxruntime import quantization
from tusker._library import library

Job = Callable[[], object]
ROUNDS, BATCH_SECONDS = 20, 0.001
RAW_SECONDS, MOST_RAW_BYTES = 0.05, 64 << 20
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
    """Microseconds for each job: the CPU time of its best batch, out of rounds in which all take turns."""

    def batch(job: Job, count: int) -> float:
        start = time.thread_time()
        for _ in range(count):
            job()
        return (time.thread_time() - start) / count

    counts = [max(1, int(BATCH_SECONDS / min(batch(job, 1) for _ in range(3)))) for job in jobs]
    rounds = [[batch(job, count) for job, count in zip(jobs, counts)] for _ in range(ROUNDS)]
    return [min(times) * 1e6 for times in zip(*rounds)]


def noise(port: tusker.Port) -> Any:
    return RANDOM.integers(0, 256, port.shape).astype(port.dtype)


def through_c(model: tusker.Model) -> Job:
    """tk_model_run alone, which copies the input and the output."""
    model.run(noise(model.inputs[0]))
    handle = model._open_handle()
    bare = library["tk_model_run"]  # without the binding's conversions of arguments
    bare.restype = None
    return partial(bare, *map(ctypes.c_void_p, [handle.pointer, *handle.idle[0].addresses]))


def open_with(kernels: str, path: Path) -> tusker.Model:
    with mock.patch.dict(os.environ, TUSKER_KERNELS=kernels):
        return tusker.Model(path)


def through_command(tool: Path, path: Path, values: Any, microseconds: float) -> float:
    """Microseconds of CPU time for each input of `tusker run --raw`, files included, beyond the first."""
    count = max(4, min(int(RAW_SECONDS * 1e6 / microseconds), MOST_RAW_BYTES // values.nbytes))

    def cpu_time(inputs: Path) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command: list[str | Path] = [tool, "run", path, "--raw", inputs, "-o", inputs.with_suffix(".out")]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        inputs.with_suffix(".out").unlink()
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    with tempfile.TemporaryDirectory() as work:
        times = []
        for number in (1, 1 + count):
            (inputs := Path(work, "in.bin")).write_bytes(values.tobytes() * number)
            times.append(min(cpu_time(inputs) for _ in range(2)))
    return (times[1] - times[0]) / count * 1e6


def interfaces(tool: Path, path: Path, peers: Callable[[Any], list[Job]]) -> tuple[list[float], list[float]]:
    """Microseconds through C, Python and `tusker run`, and through C with AVX2; then those of the peers."""
    model, narrow = tusker.Model(path), open_with("avx2", path)
    values = noise(model.inputs[0])
    c, python, avx2, *theirs = race(
        [through_c(model), partial(model.run, values), through_c(narrow), *peers(values)]
    )
    return [c, python, through_command(tool, path, values, c), avx2], theirs


def print_row(name: str, times: list[float], ratios: list[float]) -> None:
    cells = [f"{t:.{int(t < 100)}f}" for t in times] + [f"{ratio:.2f}" for ratio in ratios]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|---|" + "---:|" * (len(titles) - 1))


def litert(path: Path, values: Any) -> list[Job]:
    """The default interpreter, which hands what it can to XNNPACK, beneath its Python checks."""
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values)
    interpreter.invoke()
    return [interpreter._interpreter.Invoke]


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


def against_litert(paths: list[Path], tool: Path) -> None:
    print_heading("int8 model", "C", "Python", "`tusker run`", "AVX2", "LiteRT", "Ratio", "With AVX2")
    ratios = []
    for path in paths:
        ours, (theirs,) = interfaces(tool, path, partial(litert, path))
        ratios.append([theirs / ours[0], theirs / ours[-1]])
        print_row(path.stem, [*ours, theirs], ratios[-1])
    print_row("geometric mean" + " |" * 5, [], [statistics.geometric_mean(column) for column in zip(*ratios)])


def opening(paths: list[Path]) -> None:
    print_heading("Open and run", "New process", "LiteRT", "Repeated", "LiteRT", "Ratio, new", "Repeated")
    for path in paths:
        values = noise(tusker.Model(path).inputs[0])
        their_first, first = first_in_a_process(path)
        again, their_again = race([partial(open_and_run, path, values), partial(open_litert, path)])
        print_row(
            path.stem, [first, their_first, again, their_again], [their_first / first, their_again / again]
        )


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
    print(f"\n| {path.stem} | µs | Ratio |\n|---|---:|---:|\n| Tusker, int8 | {ours:.0f} | |")
    for name, taken in zip(forms, theirs):
        print(f"| ONNX Runtime, {name} | {taken:.0f} | {taken / ours:.2f} |")


def float_peers(tflite: Path, onnx: Path, values: Any) -> list[Job]:
    session = onnx_session(onnx)
    port = session.get_inputs()[0]
    return [
        *litert(tflite, values),
        partial(session.run, None, {port.name: values.reshape(1, *port.shape[1:])}),
    ]


def in_float(paths: list[Path], tool: Path, work: Path) -> None:
    """Each library gets its own format, by way of `tusker export`."""
    print_heading(
        "Float model", "C", "Python", "`tusker run`", "AVX2", "LiteRT", "ONNX Runtime", "Ratio", "With AVX2"
    )
    for path in paths:
        is_onnx = path.suffix == ".onnx"
        other = work / (path.stem + (".tflite" if is_onnx else ".onnx"))
        command: list[str | Path] = [
            tool,
            "export",
            path,
            "--format",
            "float32" if is_onnx else "onnx",
            "-o",
            other,
        ]
        subprocess.run(command, check=True, capture_output=True)
        tflite, onnx = (other, path) if is_onnx else (path, other)
        ours, theirs = interfaces(tool, tflite, partial(float_peers, tflite, onnx))
        print_row(path.stem, ours + theirs, [min(theirs) / ours[0], min(theirs) / ours[-1]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--tusker", type=Path, default=Path("build/tusker"))
    parser.add_argument("--also", type=Path, nargs="+", default=[], help="other int8 models to time")
    parser.add_argument("--opening", action="store_true", help="time opening the models instead")
    args = parser.parse_args()
    with (args.models / "manifest.tsv").open() as manifest:
        names = [row["name"] for row in csv.DictReader(manifest, delimiter="\t") if row["role"] == "speed"]
    models = [args.models / f"{name}.tflite" for name in names]
    if args.opening:
        opening(models + args.also)
        return
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        against_litert(models, args.tusker)
        against_litert(args.also + shapes.write(work / "int8", np.int8), args.tusker)
        floats = [
            *sorted(args.models.glob("onnx/*.onnx")),
            *(args.models / f"wide/{name}.tflite" for name in FLOAT_MODELS),
        ]
        in_float(floats + shapes.write(work / "float", np.float32), args.tusker, work)
        against_onnx_runtime(args.models / "onnx/hbonext_v12.onnx", args.tusker, work)


if __name__ == "__main__":
    main()
