"""Each kernel for the Cortex-M4 and M7 gives the host's bytes, on shapes for which the compiler chooses it.

TUSKER_SEEDS=FIRST:END runs other seeds than the usual ones.
"""

import json
import re

import numpy as np
import pytest
from random_graphs import SAME, VALID, RandomGraph, window_size
from test_random_graphs import STACK_ALLOWANCE, seeds


class Sweep(RandomGraph):
    """Several layers of one kind side by side, each on an input of its own."""

    def __init__(self, seed):
        super().__init__(seed)
        self.wide, self.extreme, self.outputs = False, seed % 4 == 3, []

    def tensor(self, shape, scale=None, zero=0, dtype=np.int8, data=None, axis=0):
        """A filter of one sign meets both ends of its range in the lowest and the highest input."""
        if data is not None and dtype == np.int8 and len(shape) > 1:
            for weights in data:
                if self.chance(0.3):
                    weights[...] = abs(weights).clip(0, 127) * self.r.choice([-1, 1])
        return super().tensor(shape, scale, zero, dtype, data, axis)

    def image(self, *shape, batch=1):
        self.inputs.append(self.tensor([batch, *shape], self.near(0.03), self.r.choice([-128, self.zero()])))
        return self.inputs[-1]

    def layer(self, x, channels, kernel, stride=1, dilation=1):
        fits = all((k - 1) * dilation < size - 1 for k, size in zip(kernel, x.shape[1:3]))
        padding = VALID if fits and self.chance(0.3) else SAME
        sizes = [window_size(x.shape[k + 1], kernel[k], stride, dilation, padding) for k in (0, 1)]
        fields = {"padding": padding, "strideH": stride, "strideW": stride}
        fields |= {"dilationHFactor": dilation, "dilationWFactor": dilation}
        weights, shape = [channels, *kernel, x.shape[3]], [x.shape[0], *sizes, channels]
        return self.weighted("CONV_2D", x, weights, 0, shape, "Conv2D", **fields)

    def perhaps_pooled(self, x):
        return self.halve(x) if self.chance(0.4) else x

    def kronecker(self):
        pick = self.r.randint
        x = self.image(
            pick(2, 7), pick(5, 13), self.r.choice([pick(9, 70), pick(250, 500)]), batch=pick(1, 2)
        )
        x = self.layer(x, pick(24, 43), (1, 1))
        kernel = self.r.choice([(1, 1), (3, 3), (3, 1), (2, 5)])
        return self.layer(x, pick(30, 50), kernel, *self.r.choice([(2, 1), (1, 2)]))

    def toeplitz(self):
        pick = self.r.randint
        kernel, stride = self.r.choice(
            [((3, 3), 1), ((3, 4), 1), ((5, 5), 1), ((7, 7), 2), ((4, 4), 2), ((3, 6), 3)]
        )
        x = self.image(pick(7, 12) * stride, pick(20, 70) * stride, 1 if kernel[0] > 4 else pick(1, 3))
        return self.perhaps_pooled(self.layer(x, pick(5, 40), kernel, stride))

    def winograd(self):
        pick = self.r.randint
        x = self.image(pick(4, 9), pick(6, 30), pick(9, 30))
        for _ in range(2):
            x = self.layer(x, pick(12, 30), (self.r.choice([3, 3, 3, 4]), pick(3, 4)))
        return self.perhaps_pooled(x)

    def line_winograd(self):
        pick = self.r.randint
        x = self.image(pick(1, 3), pick(16, 70), pick(16, 50))
        return self.layer(x, pick(16, 40), (1, pick(3, 4)))

    def late_winograd(self):
        pick = self.r.randint
        x = self.image(pick(6, 9), self.r.choice([6, 7, 10, 20, 23]), 4 * pick(8, 14))
        return self.perhaps_pooled(self.layer(x, 4 * pick(8, 12), (3, 3)))

    def dense_vector(self):
        x = self.image(1, 1, self.r.choice([self.r.randint(4, 300), self.r.randint(1000, 3000)]))
        x = self.layer(x, self.r.randint(4, 130), (1, 1))
        return self.layer(x, self.r.randint(1, 9), (1, 1))

    def extremes(self):
        x = self.image(3, 5, self.r.randint(4, 21))
        for name in "MINIMUM", "MAXIMUM":
            other = self.like(x, self.r.choice([x.shape, x.shape[3:], [1]]))
            self.inputs.append(other)
            x = self.op(name, self.r.sample([x, other], 2), self.like(x, x.shape), "MaximumMinimum")
        return x


# What the generated code must hold at least once.
KINDS = {
    "kronecker": r"tk_dsp_kronecker_s8",
    "toeplitz": r"tk_dsp_toeplitz_s8",
    "winograd": r"tk_dsp_winograd layer\d+ = \{\s*\{.*\},\s*-?\d+, 4,",
    "line_winograd": r"tk_dsp_winograd_s8",
    "late_winograd": r"tk_dsp_winograd layer\d+ = \{\s*\{.*\},\s*[-\d, ]+\{[1-9]",
    "dense_vector": r"tk_dsp_dense_s8",
    "extremes": r"tk_dsp_extreme_s8",
}


@pytest.mark.parametrize("kind", KINDS)
def test_kernel(tusker, tmp_path, kind):
    chosen = 0
    for seed in seeds("0:2"):
        graph, model = Sweep(seed * 3 + len(kind)), tmp_path / "m.tflite"
        outputs = [getattr(graph, kind)() for _ in range(3)]
        model.write_bytes(graph.finish(graph.inputs, outputs))
        samples = [graph.sample(x, number).tobytes() for number in range(4) for x in graph.inputs]
        (tmp_path / "in.bin").write_bytes(b"".join(samples))
        summary = "\n".join([f"seed {seed}", *graph.summary])
        options = ["--target", ["cortex-m4", "cortex-m7"][seed % 2], "--json"]
        compile_model = ["compile", model, "-o", tmp_path / "c"]
        flash = 1 << 22
        if kind == "late_winograd":  # room for its code, but not for larger weights
            flash = (
                int(tusker(*compile_model, *options, "--max-flash", 1, status=1).stderr.split()[-1]) + 16000
            )
            options += ["--max-ram", "1M"] * (seed % 3 == 0)  # for longer chunks
        options += ["--max-flash", flash]
        tusker(*compile_model, *options)
        chosen += bool(re.search(KINDS[kind], (tmp_path / "c/model.c").read_text()))
        done = tusker("profile", model, "--raw", tmp_path / "in.bin", *options, summary=summary)
        report = json.loads(done.stdout)
        assert report["stack_bytes"] <= STACK_ALLOWANCE and report["flash_bytes"] <= flash, summary
    assert chosen, "the compiler never chose the kernel"


def test_a_chain_of_layers_runs_in_little_more_than_one_tensor(tusker, tmp_path):
    graph = Sweep(0)
    graph.chance = lambda _: False  # no channel is pruned
    x = graph.image(30, 12, 32)
    for _ in range(3):
        x = graph.layer(x, 32, (1, 1))
    (tmp_path / "m.tflite").write_bytes(graph.finish(graph.inputs, [x]))
    report = json.loads(tusker("profile", tmp_path / "m.tflite", "--target", "cortex-m4", "--json").stdout)
    assert report["ram_bytes"] < 1.25 * x.size
