"""What `tusker compile` writes, and what it refuses to."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from builder import Builder
from random_graphs import RandomGraph
from typed_graphs import RECIPES, TypedCase

WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]
LABELS = ['say "hi"', "*/ #error", "back\\slash??/", "हाथी"]


def every_kernel():
    graph = RandomGraph(7)
    x = graph.tensor([1, 12, 12, 3], dtype=np.float32)
    y = graph.op("QUANTIZE", [x], graph.tensor(x.shape, 0.02))
    y = graph.conv_and_pool(graph.pool(graph.winograd(graph.residual(y))))
    y = graph.reduce(graph.through_float(graph.split_and_join(graph.pad(graph.resize(y)))))
    y = graph.op("SOFTMAX", [y], graph.tensor(y.shape, 1 / 256, -128), "Softmax", beta=1)
    y = graph.op("DEQUANTIZE", [y], graph.tensor(y.shape, dtype=np.float32))
    graph.notes("tusker-notes 1\n" + "".join(f"label {label}\n" for label in LABELS))
    return graph.finish([x], [y])


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(every_kernel())
    return tmp_path / "m.tflite"


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("target", ["cortex-m4", "portable"])
def test_builds_without_warnings(tusker, model, tmp_path, target, compiler, level):
    tusker("compile", model, "--target", target, "-o", tmp_path)
    command = [compiler]
    if target != "portable":
        clang = ["clang", "--target=arm-none-eabi", "-isystem", "/usr/lib/arm-none-eabi/include"]
        command = [*(clang if compiler == "clang" else ["arm-none-eabi-gcc"]), f"-mcpu={target}"]
    for language in ["-std=c99"], ["-x", "c++", "-std=c++11"]:
        flags = [*language, *WARNINGS, f"-O{level}", "-c", "-o", tmp_path / "model.o"]
        subprocess.run([*command, *flags, tmp_path / "model.c"], check=True)


def test_two_models_link_and_labels_stay_text(tusker, model, tmp_path):
    for name in "one", "Two":
        tusker("compile", model, "--target", "portable", "--name", name, "-o", tmp_path)
    (tmp_path / "main.cc").write_text("""
        #include "one.h"
        #include "Two.h"
        #include <cstdio>
        #include <cstring>
        int main() {
            const char *labels[ONE_LABEL_COUNT] = ONE_LABELS;
            for (const char *label : labels) std::puts(label);
            one_run(), Two_run();
            return std::memcmp(one_output(), Two_output(), TWO_OUTPUT_BYTES) || one_input() == Two_input();
        }""")
    subprocess.run(["gcc", "-c", '-DONE_ARENA_SECTION=".fast"', "one.c", "Two.c"], cwd=tmp_path, check=True)
    subprocess.run(["g++", "-trigraphs", *WARNINGS, "main.cc", "one.o", "Two.o"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], encoding="utf-8").splitlines() == LABELS
    symbols = subprocess.check_output(["objdump", "-t", tmp_path / "one.o"], text=True).splitlines()
    assert any(".fast" in line and line.endswith(" arena") for line in symbols)


def test_output_is_deterministic(tusker, model, tmp_path):
    for folder in "a", "b":
        tusker("compile", model, "--target", "cortex-m7", "-o", tmp_path / folder)
    first, second = ({f.name: f.read_bytes() for f in (tmp_path / folder).iterdir()} for folder in "ab")
    assert first == second and len(first) == 5


def test_limits_are_met_or_the_least_is_named(tusker, model, tmp_path):
    command = ["compile", model, "--target", "cortex-m4", "-o", tmp_path / "c", "--json"]
    for option, key in ("--max-ram", "ram_bytes"), ("--max-flash", "flash_bytes"):
        least = int(tusker(*command, option, "0.25K", status=1).stderr.split()[-1])
        tusker(*command, option, least - 1, status=1)
        assert json.loads(tusker(*command, option, least).stdout)[key] == least
    assert "64K" in tusker(*command, "--max-ram", "plenty", status=2).stderr
    assert "letter" in tusker(*command, "--name", "a-b", status=2).stderr


def test_a_tight_flash_limit_slows_only_some_layers(tusker, tmp_path):
    """Each further share of the flash that the tuned kernels need buys some of their speed."""
    model = Path(__file__).parents[2] / "models/elephant.tflite"
    command = [model, "--target", "cortex-m4", "--json", "--max-flash"]
    least = int(tusker("compile", *command, 1, "-o", tmp_path, status=1).stderr.split()[-1])
    reports = [json.loads(tusker("profile", *command, least + more).stdout) for more in (0, 3000, 9000)]
    plain, some, more = (report["cycles"] for report in reports)
    assert 0.8 * plain > some > 1.1 * more and reports[1]["flash_bytes"] <= least + 3000


def test_every_unsupported_operator_is_named(tusker, tmp_path):
    b = Builder()
    x = y = b.tensor([1, 4, 4, 2], 0.1)
    for name in "UNIQUE", "RELU", "SQRT", "SIGN", "SQRT":
        y = b.op(name, [y], b.like(y, y.shape))
    (tmp_path / "m.tflite").write_bytes(b.finish([x], [y]))
    message = tusker(
        "compile", tmp_path / "m.tflite", "-t", "portable", "-o", tmp_path / "c", status=1
    ).stderr
    assert "UNIQUE, SQRT on int8, SIGN." in message
    assert not (tmp_path / "c").exists()


def test_a_model_with_only_its_weights_quantised_gets_advice(tusker, tmp_path):
    b = Builder()
    x, y = (b.tensor([1, 4], dtype=np.float32) for _ in range(2))
    b.op("FULLY_CONNECTED", [x, b.tensor([4, 4], 0.1, data=np.eye(4))], y, "FullyConnected")
    (tmp_path / "m.tflite").write_bytes(b.finish([x], [y]))
    message = tusker(
        "compile", tmp_path / "m.tflite", "-t", "portable", "-o", tmp_path / "c", status=1
    ).stderr
    assert "FULLY_CONNECTED with quantised weights" in message and "tusker quantize" in message


@pytest.mark.parametrize(
    ("name", "dtype", "words"),
    [
        ("ethos-u", np.int8, "compiled for an Ethos-U, and only that can run it; give Tusker the int8"),
        ("edgetpu-custom-op", np.uint8, "compiled for the Edge TPU"),
        ("RELU", np.uint8, "TensorFlow 1's uint8 quantisation"),
        ("WHILE", np.int8, "fixed batch size"),
        ("FlexErf", np.float32, "SELECT_TF_OPS"),
    ],
)
def test_what_cannot_run_is_called_what_it_is(tusker, tmp_path, name, dtype, words):
    b = Builder()
    x, y, unwritten = (b.tensor([1, 4], 0.1, dtype=dtype) for _ in range(3))
    b.op(name, [unwritten, x] if name == "ethos-u" else [x], y)  # Vela's scratch memory
    (tmp_path / "m.tflite").write_bytes(b.finish([x], [y]))
    message = tusker(
        "compile", tmp_path / "m.tflite", "-t", "portable", "-o", tmp_path / "c", status=1
    ).stderr
    assert words in message and "damaged" not in message


def test_a_detector_and_an_lstm_survive_being_written(tusker, tmp_path):
    for first, (method, dtype, _) in enumerate(RECIPES):
        if method.__name__ == "lstm" and dtype == np.float32 or method.__name__ == "detector":
            case = TypedCase(first)
            (tmp_path / "m.tflite").write_bytes(case.model)
            tusker("export", tmp_path / "m.tflite", "--format", "float32", "-o", tmp_path / "again.tflite")
            case.model = (tmp_path / "again.tflite").read_bytes()
            case.check(b"".join(values.tobytes() for values in case.in_micro()))


def test_litert_is_followed_where_micro_is_at_fault(tusker, tmp_path):
    """Stale shapes, padding by the zero point, and a RELU6 that changes scale."""
    graph = RandomGraph(1)
    x = graph.tensor([1, 9, 9, 4], 0.1, -100)
    block = graph.integers([2, 2])
    y = graph.op(
        "SPACE_TO_BATCH_ND", [x, block, graph.integers([[2, 3], [2, 3]])], graph.like(x, [1, 7, 7, 4])
    )
    fields = {"padding": 1, "strideH": 1, "strideW": 1, "depthMultiplier": 1}
    y = graph.weighted("DEPTHWISE_CONV_2D", y, [1, 3, 3, 4], 3, [1, 5, 5, 4], "DepthwiseConv2D", **fields)
    y = graph.op("BATCH_TO_SPACE_ND", [y, block, graph.integers([[0, 1], [0, 1]])], graph.like(y, x.shape))
    y = graph.op("RELU6", [y], graph.tensor(x.shape, 0.013, -128))
    (tmp_path / "m.tflite").write_bytes(graph.finish([x], [y]))
    values = graph.sample(x, 3)
    values.tofile(tmp_path / "in.bin")
    peer = Interpreter(str(tmp_path / "m.tflite"), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    peer.allocate_tensors()
    peer.set_tensor(x.index, values)
    peer.invoke()
    tusker("run", tmp_path / "m.tflite", "--raw", tmp_path / "in.bin", "-o", tmp_path / "out.bin")
    assert (tmp_path / "out.bin").read_bytes() == peer.get_tensor(y.index).tobytes()
    assert len(np.unique(peer.get_tensor(y.index))) > 20
