"""Each kernel of the Cortex-M0+ and RISC-V targets gives the plain kernels' bytes, in many shapes.

A graph holds several layers of one kind side by side, so that one build tests them all.
TUSKER_SEEDS=FIRST:END runs other seeds than the usual ones.
"""

import json
import subprocess

import pytest
from test_dsp_kernels import Sweep
from test_generated_code import WARNINGS
from test_random_graphs import STACK_ALLOWANCE, seeds

LAYERS = 3
KINDS = ["conv", "winograd", "depthwise", "dense"]


class ScalarSweep(Sweep):
    def any_image(self, *choices):
        self.extreme = self.chance(0.4)
        return self.image(*map(self.r.choice, choices), batch=self.r.choice([1, 1, 1, 2]))

    def ending(self, x):
        return self.perhaps_pooled(self.unary(x) if self.chance(0.25) else x)

    def conv_layer(self):
        return self.ending(self.conv(self.any_image(range(2, 10), range(2, 15), [1, 2, 3, 8, 13, 70])))

    def winograd_layer(self):
        x = self.any_image(range(4, 9), range(7, 42), [1, 4, 7, 19, 64])
        return self.ending(self.layer(x, self.r.choice([7, 9, 12, 17]), (3, self.r.randint(3, 5))))

    def depthwise_layer(self):
        return self.ending(self.depthwise(self.any_image(range(1, 9), range(1, 23), [2, 3, 8, 9, 21, 300])))

    def dense_layer(self):
        x = self.any_image([1], [1, 1, 3], [1, 7, 61, 62, 200, 700])
        kernel = self.r.choice([(1, 1), (1, 1), (1, 3), (3, 2)])
        return self.ending(self.layer(x, self.r.choice([4, 5, 13, 33, 150, 301]), kernel))


def check_sweep(tusker, folder, target, kind, seed):
    """The profiler fails if an output is not the host's, or at any access outside the arena."""
    graph = ScalarSweep(2 * seed + (target == "riscv32"))
    outputs = [getattr(graph, f"{kind}_layer")() for _ in range(LAYERS)]
    (folder / "m.tflite").write_bytes(graph.finish(graph.inputs, outputs))
    samples = [graph.sample(x, number).tobytes() for number in range(4) for x in graph.inputs]
    (folder / "in.bin").write_bytes(b"".join(samples))
    options = [folder / "m.tflite", "--target", target, "--json", "--max-ram", "1M", "--max-flash", "4M"]
    summary = "\n".join([f"seed {seed}", *graph.summary])
    promised = json.loads(tusker("compile", *options, "-o", folder, summary=summary).stdout)
    measured = json.loads(tusker("profile", *options, "--raw", folder / "in.bin", summary=summary).stdout)
    assert measured["stack_bytes"] <= STACK_ALLOWANCE, summary
    assert measured["flash_bytes"] <= promised["flash_bytes"], summary
    return (folder / "model.c").read_text()


@pytest.mark.parametrize("target", ["cortex-m0plus", "riscv32"])
@pytest.mark.parametrize("kind", KINDS)
def test_sweep(tusker, tmp_path, kind, target):
    sources = [check_sweep(tusker, tmp_path, target, kind, seed) for seed in seeds("0:2")]
    assert any(f"tk_scalar_{kind}" in source for source in sources), "the compiler never chose the kernel"


COMPILERS = {
    "cortex-m0plus": [
        "arm-none-eabi-gcc -mcpu=cortex-m0plus -std=c99",
        "clang --target=arm-none-eabi -isystem /usr/lib/arm-none-eabi/include -mcpu=cortex-m0 -x c++",
    ],
    "riscv32": [
        "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 --specs=picolibc.specs -x c++ -std=c++11",
        "clang --target=riscv32 -isystem /usr/lib/picolibc/riscv64-unknown-elf/include -std=c99",
    ],
}


@pytest.mark.parametrize("target", COMPILERS)
def test_builds_without_warnings(tusker, tmp_path, target):
    graph = ScalarSweep(0)
    graph.chance = lambda _: False  # no channel is pruned
    x = graph.layer(graph.image(4, 12, 16), 16, (3, 3))
    x = graph.dense(graph.residual(x), flat=True)
    (tmp_path / "m.tflite").write_bytes(graph.finish(graph.inputs, [x]))
    tusker("compile", tmp_path / "m.tflite", "--target", target, "--max-ram", "1M", "-o", tmp_path)
    assert all(f"tk_scalar_{kind}" in (tmp_path / "model.c").read_text() for kind in KINDS)
    for compiler in COMPILERS[target]:
        for level in "0s":
            flags = [*WARNINGS, f"-O{level}", "-c", "-o", tmp_path / "model.o"]
            subprocess.run([*compiler.split(), *flags, tmp_path / "model.c"], check=True)
