"""Generated code as firmware builds it: with any flags, in a shared arena, in part, and as a package."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from emulated import SOURCE, run, self_test_on_m4
from random_graphs import RandomGraph
from test_generated_code import every_kernel

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(every_kernel())
    return tmp_path / "m.tflite"


@pytest.fixture
def generate(build, tmp_path):
    def compile_to(model, *options, target="portable", folder=tmp_path):
        return run(build / "tusker", "compile", model, "-t", target, "-o", folder, *options)

    return compile_to


def on_host(folder, main, *flags):
    (folder / "main.c").write_text("#include <stdio.h>\n#include <string.h>\n" + main)
    run("cc", *STRICT, *flags, *folder.glob("*.c"), "-lm", "-o", folder / "main")
    return run(folder / "main").stdout.decode()


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O0 -fstack-protector-all",
        "-O1 -fno-omit-frame-pointer",
        "-Og",
        "-Os -flto -fstack-protector-all",
        "-O2 -fstack-protector-all -fno-omit-frame-pointer",
        "-O3 -flto",
    ],
)
def test_any_flags_give_the_right_answers(generate, model, tmp_path, flags):
    generate(model, target="cortex-m4")
    assert self_test_on_m4(tmp_path, *flags.split())


def test_the_self_test_notices_one_wrong_weight(generate, elephant, tmp_path):
    generate(elephant, target="cortex-m4")
    assert self_test_on_m4(tmp_path, "-O1")
    lines = (constants := tmp_path / "model_constants.h").read_text().split("\n")
    first = next(n for n, line in enumerate(lines) if line.startswith("WEIGHTS static")) + 1
    value, rest = lines[first].split(",", 1)
    lines[first] = f"{int(value, 0) ^ 0x40},{rest}"
    constants.write_text("\n".join(lines))
    assert not self_test_on_m4(tmp_path, "-O1")


def test_a_small_int_is_refused(generate, model, tmp_path):
    generate(model)
    done = subprocess.run(
        ["clang", "--target=msp430", "-ffreestanding", "-fsyntax-only", tmp_path / "model.h"],
        capture_output=True,
    )
    assert done.returncode and b"int has 32 bits" in done.stderr


def test_models_share_an_arena_and_steps_are_timed(generate, model, elephant, tmp_path):
    generate(model, "--name", "one", "--caller-arena")
    generate(elephant, "--name", "two", "--caller-arena")
    main = """
        #include "one.h"
        #include "two.h"
        static int open[ONE_STEP_COUNT], entered[ONE_STEP_COUNT];
        void one_step_hook(int step, int done) { open[step] += done ? -1 : 1; entered[step] = 1; }
        int main(void) {
            static union { char one[ONE_ARENA_BYTES], two[TWO_ARENA_BYTES]; uint32_t word; } arena[1];
            const char *titles[ONE_STEP_COUNT] = ONE_STEP_TITLES;
            one_use_arena(arena), two_use_arena(arena);
            int right = one_self_test() && two_self_test() && one_self_test();
            for (int k = 0; k < ONE_STEP_COUNT; k++) right &= entered[k] && !open[k], puts(titles[k]);
            return !right;
        }"""
    flags = ["-O1", "-fsanitize=address", "-DONE_STEP_HOOK", '-DTWO_WEIGHTS_SECTION=".qspi"']
    assert "SOFTMAX" in on_host(tmp_path, main, *flags)
    sizes = dict(
        line.split()[:2]
        for line in run("size", "-A", tmp_path / "main").stdout.decode().split("\n")[2:]
        if line
    )
    assert int(sizes[".qspi"]) > 50000


def two_parts():
    graph = RandomGraph(3)
    x = graph.tensor([1, 6, 6, 3], dtype=np.float32)
    entry = graph.op("QUANTIZE", [x], graph.tensor(x.shape, 1 / 128))
    middle = graph.conv(entry)
    end = graph.conv(middle)
    y = graph.op("DEQUANTIZE", [end], graph.tensor(end.shape, dtype=np.float32))
    return graph.finish([x], [y]), middle, end


def test_parts_of_a_model_join_up_to_the_whole(build, generate, tmp_path):
    data, middle, end = two_parts()
    (model := tmp_path / "m.tflite").write_bytes(data)
    generate(model, "--name", "whole")
    generate(model, "--name", "front", "--integer-ports", "--end-at", f"#{middle.index}")
    generate(model, "--name", "back", "--integer-ports", "--start-at", f"#{middle.index}")
    main = """
        #include "back.h"
        #include "front.h"
        #include "whole.h"
        int main(void) {
            for (int i = 0; i < FRONT_INPUT_BYTES; i++)
                whole_input()[i] = (float)(front_input()[i] = (int8_t)(i * 37 % 255 - 127)) / 128;
            whole_run(), front_run();
            memcpy(back_input(), front_output(), BACK_INPUT_BYTES);
            back_run();
            for (int i = 0; i < BACK_OUTPUT_BYTES; i++)
                printf("%g %g\\n", whole_output()[i],
                       (back_output()[i] - BACK_OUTPUT_ZERO_POINT) * BACK_OUTPUT_SCALE);
        }"""
    pairs = np.loadtxt(on_host(tmp_path, main).splitlines())
    assert len(pairs) == end.size and len(np.unique(pairs)) > 3 and (pairs[:, 0] == pairs[:, 1]).all()
    done = subprocess.run(
        [build / "tusker", "profile", model, "-t", "cortex-m4", "--end-at", "x"], capture_output=True
    )
    assert done.returncode == 1 and f"#{middle.index} CONV_2D".encode() in done.stderr


def test_ports_go_by_their_names(generate, tmp_path):
    graph = RandomGraph(1)
    x = graph.tensor([1, 4], 0.1)
    outputs = [graph.op("RELU", [x], graph.like(x, x.shape)) for _ in range(3)]
    for tensor, name in zip(
        [x, *outputs], ["serving_default_audio:0", "a */ b", "a_*/_b", "scores"], strict=True
    ):
        graph.graph.tensors[tensor.index].name = name
    (tmp_path / "m.tflite").write_bytes(graph.finish([x], outputs))
    generate(tmp_path / "m.tflite")
    main = """
        #include "model.h"
        int main(void) {
            return model_input_audio() != model_input() || model_output_a____b() != model_output() ||
                   model_output_a____b_1() != model_output() + 4 ||
                   model_output_scores() != model_output() + 8;
        }"""
    on_host(tmp_path, main)


@pytest.mark.parametrize("seed", [2046, 2059])
def test_gcc_keeps_every_step(generate, tmp_path, seed):
    """GCC 12's ivopts can base an address on null, and its pure-const and modref passes then take the store
    for unreachable and drop the call. A plain loop from bytes to floats in one union shows it too, so the
    fault is GCC's. noipa keeps those passes from looking."""
    generate(Path(__file__).with_name("gcc_null_base") / f"{seed}.tflite")
    for level in "-O1", "-O2":
        on_host(tmp_path, '#include "model.h"\nint main(void) { return !model_self_test(); }\n', level)


def test_cmake_compiles_again_when_the_model_changes(build, model, tmp_path):
    (tmp_path / "main.c").write_text(
        '#include "net.h"\n#include <stdio.h>\n'
        'int main(void) { printf("%d", NET_INPUT_BYTES); return !net_self_test(); }'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(user C)\ninclude({SOURCE}/cmake/TuskerModel.cmake)\n"
        "tusker_add_model(net m.tflite portable --integer-ports)\n"
        "add_executable(main main.c)\ntarget_link_libraries(main PRIVATE net)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "b", "-G", "Ninja", f"-DTUSKER={build / 'tusker'}")
    for size in b"432", b"108":
        run("cmake", "--build", tmp_path / "b")
        assert run(tmp_path / "b/main").stdout == size
        model.write_bytes(two_parts()[0])


def test_arduino_builds_the_example(generate, model, need, tmp_path):
    need("arduino-builder")
    generate(model, "--package", "arduino", target="cortex-m4", folder=tmp_path / "libraries/model")
    shutil.copytree(Path(__file__).with_name("arduino"), tmp_path / "hardware/standin/arm")
    (tmp_path / "b").mkdir()
    folders = {"hardware": "hardware", "libraries": "libraries", "build-path": "b"}
    options = [f"-{option}={tmp_path / folder}" for option, folder in folders.items()]
    debian = ["-hardware=/usr/share/arduino-builder", "-tools=/usr/bin"]
    sketch = tmp_path / "libraries/model/examples/self_test/self_test.ino"
    run("arduino-builder", "-compile", *options, *debian, "-fqbn=standin:arm:m4", sketch)
    assert b" T model_run" in run("arm-none-eabi-nm", tmp_path / "b/self_test.ino.elf").stdout


@pytest.mark.parametrize(
    ("system", "manifest"),
    [("platformio", "library.json"), ("zephyr", "zephyr/CMakeLists.txt"), ("esp-idf", "CMakeLists.txt")],
)
def test_packages_name_files_that_exist_and_can_be_written_again(generate, model, tmp_path, system, manifest):
    for _ in range(2):
        generate(model, "--package", system, "--name", "net", folder=tmp_path / "net")
    text = (path := tmp_path / "net" / manifest).read_text()
    assert (tmp_path / "net/src/net.h").exists()
    if system == "platformio":
        assert json.loads(text)["name"] == "net"
    else:
        sources = [word for word in text.replace("(", " ").replace(")", " ").split() if word.endswith(".c")]
        assert len(sources) == 2 and all((path.parent / source).exists() for source in sources)
