"""Gradients, ten optimiser steps and the answers after them, against PyTorch in double precision."""

import os
import subprocess

import numpy as np
import pytest
import torch
import torch_blocks as blocks
from torch import nn
from torch.nn import functional

CLASSES, STEPS = 5, 10
torch.set_num_threads(1)


def after_stem(lines, activation, modules, features, size="8x12"):
    text = f"input {size}x3\npadding symmetric\nactivation {activation.__name__.replace('SiLU', 'swish')}\n"
    return text + f"conv c=10\n{lines}\nhead", lambda: nn.Sequential(
        blocks.conv(3, 10, 3, 1, activation), *modules(activation), blocks.head(features, CLASSES)
    )


def plain(lines, modules, size="11x14x1"):
    return f"input {size}\nnorm none\n{lines}\nhead", lambda: nn.Sequential(*modules())


def pooled(i, o, kernel, activation):
    return nn.Sequential(blocks.Same(i, o, kernel), activation(), nn.MaxPool2d(2))


ir, dh, fir = blocks.inverted_residual, blocks.derived_harmonious, blocks.flipped_residual
CASES = {
    "conv": after_stem(
        "conv c=7 k=5 s=2\npw c=13 act=linear",
        nn.SiLU,
        lambda a: [blocks.conv(10, 7, 5, 2, a), blocks.conv(7, 13)],
        13,
        "9x7",
    ),
    "winograd": after_stem(
        "pw c=25\nconv c=27\nconv c=24 padding=valid",
        nn.SiLU,
        lambda a: [
            blocks.conv(10, 25, 1, 1, a),
            blocks.conv(25, 27, 3, 1, a),
            nn.Sequential(nn.Conv2d(27, 24, 3, bias=False), nn.BatchNorm2d(24), a()),
        ],
        24,
        "7x10",
    ),
    "winograd with a bias": plain(
        "conv c=24 act=mish\nconv c=29 act=relu6",
        lambda: [
            blocks.Same(1, 24, 3),
            nn.Mish(),
            blocks.Same(24, 29, 3),
            nn.ReLU6(),
            blocks.head(29, CLASSES),
        ],
        "5x8x1",
    ),
    "dw": after_stem(
        "dw k=7\ndw k=5 s=2\ndw s=3",
        nn.ELU,
        lambda a: [
            blocks.depthwise(10, 7, 1, a),
            blocks.depthwise(10, 5, 2, a),
            blocks.depthwise(10, 3, 3, a),
        ],
        10,
        "9x11",
    ),
    "sep": after_stem("sep c=6 s=2", nn.ReLU, lambda a: [blocks.separable(10, 6, 2, a)], 6),
    "res": after_stem(
        "res c=7\nres c=7 n=2 s=2",
        nn.SiLU,
        lambda a: [blocks.residual(*row, a) for row in [(10, 7, 1), (7, 7, 2), (7, 7, 1)]],
        7,
    ),
    "ir": after_stem(
        "ir t=1 c=6\nir t=3 c=9 n=2 s=2",
        nn.ReLU6,
        lambda a: [ir(10, 6, 1, 1, a), ir(6, 9, 2, 3, a), ir(9, 9, 1, 3, a)],
        9,
    ),
    "hb": after_stem(
        "hb t=2 c=15\nhb t=1 c=30 n=2 s=2",
        nn.ELU,
        lambda a: [blocks.Harmonious(*row, 5, a) for row in [(10, 15, 1, 2), (15, 30, 2, 1), (30, 30, 1, 1)]],
        30,
    ),
    "dh": after_stem(
        "dh t=2 c=14\ndh t=1 c=17 n=2 s=2",
        nn.Mish,
        lambda a: [dh(10, 14, 1, 2, a), dh(14, 17, 2, 1, a), dh(17, 17, 1, 1, a)],
        17,
    ),
    "fir full": after_stem(
        "fir t=2 c=12 n=2\nfir t=2 c=8 s=2",
        nn.Mish,
        lambda a: [fir(10, 12, 1, 2, a), fir(12, 12, 1, 2, a), fir(12, 8, 2, 2, a)],
        8,
    ),
    "fir short": after_stem(
        "fir t=6 c=20 s=2\nfir t=1 c=9", nn.ELU, lambda a: [fir(10, 20, 2, 6, a), fir(20, 9, 1, 1, a)], 9
    ),
    "pools": after_stem(
        "maxpool k=3 s=2\navgpool k=2 s=1\nglobal max",
        nn.SiLU,
        lambda a: [nn.MaxPool2d(3, 2), nn.AvgPool2d(2, 1), nn.AdaptiveMaxPool2d(1)],
        10,
        "9x12",
    ),
    "sagadin": plain(
        "conv c=5 k=3x4\nmaxpool\nconv c=7 k=3x4\nmaxpool\nconv c=3 k=3x4\ndense c=9",
        lambda: [
            pooled(1, 5, (3, 4), nn.ReLU),
            pooled(5, 7, (3, 4), nn.ReLU),
            blocks.Same(7, 3, (3, 4)),
            nn.ReLU(),
            blocks.FlattenPixels(),
            nn.Linear(18, 9),
            nn.ReLU(),
            nn.Linear(9, CLASSES),
        ],
    ),
    "biases": plain(
        "conv c=6 act=mish\nconv c=4 s=2 act=relu6\ndw k=2x4 act=swish\npw c=5 s=2 act=linear",
        lambda: [
            blocks.Same(1, 6, 3),
            nn.Mish(),
            blocks.Same(6, 4, 3, 2),
            nn.ReLU6(),
            blocks.Same(4, 4, (2, 4), groups=4),
            nn.SiLU(),
            blocks.Same(4, 5, 1, 2),
            blocks.head(5, CLASSES),
        ],
    ),
}
OPTIMISERS = {
    "sgd": (0.02, lambda groups, rate: torch.optim.SGD(groups, rate, momentum=0.9, nesterov=True)),
    "adam": (0.002, torch.optim.Adam),
    "adamw": (0.002, torch.optim.AdamW),
}


def tensors(model):
    """In the order of Tusker's weights."""
    found = []
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            found += [module.bias, module.weight, module.running_mean, module.running_var]
        elif isinstance(module, nn.Conv2d | nn.Linear):
            found += [tensor for tensor in (module.weight, module.bias) if tensor is not None]
    return found


def flat(values):
    return np.concatenate([value.detach().numpy().ravel() for value in values])


def run_tusker(folder, text, minibatches, weights, options, backend):
    (folder / "net.arch").write_text(text)
    np.concatenate([part.ravel() for part in minibatches]).astype(np.float32).tofile(folder / "minibatches")
    words = [str(word) for option in options.items() for word in option]
    probe = os.environ["TUSKER_BUILD"] + "/train_probe"
    command = [
        probe,
        str(CLASSES),
        folder / "minibatches",
        folder / "out",
        "arch",
        folder / "net.arch",
        *words,
    ]
    subprocess.run(command, check=True, env={**os.environ, "TUSKER_TRAIN_BACKEND": backend})
    return np.split(np.fromfile(folder / "out", np.float32), np.cumsum([weights, weights, STEPS, weights]))


def loss_of(logits, targets, soft_targets, options):
    loss = functional.cross_entropy(logits, targets, label_smoothing=options["label-smoothing"])
    if "teacher" not in options:
        return loss
    t, share = options["temperature"], options["teacher-share"]
    soft = functional.kl_div(
        (logits / t).log_softmax(1), (soft_targets.log() / t).softmax(1), reduction="batchmean"
    )
    return (1 - share) * loss + share * t * t * soft


def assert_close(ours, theirs, tolerance):
    assert np.linalg.norm(ours - theirs) <= tolerance * np.linalg.norm(theirs)


def compare(folder, text, make, optimiser, backend, changes=(), tolerance=1):
    rate, make_optimiser = OPTIMISERS[optimiser]
    options = {
        "optimiser": optimiser,
        "rate": rate,
        "weight-decay": 0.01,
        "label-smoothing": 0.1,
        "batch": 32,
        "threads": 2,
        **dict(changes),
    }
    batch, rng = options["batch"], np.random.default_rng(1)
    size = [int(side) for side in text.split("input ")[1].split()[0].split("x")]
    minibatches = [
        rng.random([STEPS * batch, *size], np.float32),
        *rng.dirichlet([0.3] * CLASSES, [2, STEPS * batch]),
    ]
    model = make().double()
    state = tensors(model)
    sizes = [tensor.numel() for tensor in state]
    first, gradients, losses, last, scores = run_tusker(
        folder, text, minibatches, sum(sizes), options, backend
    )
    for tensor, values in zip(state, np.split(first, np.cumsum(sizes)[:-1]), strict=True):
        tensor.data.copy_(torch.from_numpy(values).view(tensor.shape))
    groups = [
        {
            "params": [p for p in model.parameters() if (p.ndim > 1) == kernel],
            "weight_decay": options["weight-decay"] * kernel,
        }
        for kernel in (True, False)
    ]
    stepper = make_optimiser(groups, rate)
    images, targets, soft_targets = (torch.from_numpy(part).double() for part in minibatches)
    images = images.permute(0, 3, 1, 2) * (255 / 128) - 1
    for step in range(STEPS):
        for module in model.modules():
            module.momentum = 0.1 / (1 - 0.9 ** (step + 1))  # Tusker corrects the running statistics' start
        rows = slice(step * batch, (step + 1) * batch)
        stepper.zero_grad()
        loss = loss_of(model(images[rows]), targets[rows], soft_targets[rows], options)
        loss.backward()
        assert losses[step] == pytest.approx(loss.item(), rel=2e-4 * tolerance)
        if step == 0:
            expected = flat([torch.zeros_like(t) if t.grad is None else t.grad for t in state])
            learnt = np.repeat([t.grad is not None for t in state], sizes)
            np.testing.assert_allclose(gradients[learnt], expected[learnt], 1e-3, 1e-4 * abs(expected).max())
        stepper.step()
    # A shift that the next norm takes out again has a gradient of pure rounding noise, which Adam magnifies.
    if optimiser == "sgd":
        assert_close(last - first, flat(state) - first, 1e-3 * tolerance)
        assert_close(scores, flat([model.eval()(images[:batch]).softmax(1)]), 1e-3 * tolerance)
    meaningful = abs(expected) > 1e-6
    assert_close((last - first)[meaningful], (flat(state) - first)[meaningful], 1e-2 * tolerance)


@pytest.mark.parametrize("backend", ["avx512", "avx2", "portable"])  # one that is missing gives the fastest
@pytest.mark.parametrize("case", CASES)
def test_block_with_sgd(tmp_path, case, backend):
    compare(tmp_path, *CASES[case], "sgd", backend)


@pytest.mark.parametrize("optimiser", ["adam", "adamw"])
@pytest.mark.parametrize("case", CASES)
def test_block_with_adam(tmp_path, case, optimiser):
    compare(tmp_path, *CASES[case], optimiser, "")


def test_batch_that_does_not_fill_its_passes(tmp_path):
    compare(tmp_path, *CASES["sagadin"], "sgd", "", {"batch": 50})


def test_norm_over_a_whole_large_batch(tmp_path):
    compare(tmp_path, *CASES["dh"], "sgd", "", {"batch": 80, "norm-batch": 80})


def test_distillation(tmp_path):
    compare(
        tmp_path, *CASES["biases"], "sgd", "", {"teacher": "any", "teacher-share": 0.7, "temperature": 2.5}
    )


def test_whole_hbonext(tmp_path):
    with open(os.environ["TUSKER_SOURCE"] + "/models/arch/hbonext-v1.2a.arch") as file:
        compare(tmp_path, file.read(), lambda: blocks.hbonext_v12a(CLASSES, 0), "sgd", "", {"dropout": 0})
