"""The blocks and networks of models/arch in PyTorch, written from their published descriptions.

Modules are created in the order of Tusker's layers, so that weights can be matched by position.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]


def conv(i: int, o: int, k: int = 1, s: int = 1, act: Activation = nn.Identity, groups: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(i, o, k, s, (k - 1) // 2, groups=groups, bias=False), nn.BatchNorm2d(o), act()
    )


def depthwise(c: int, k: int = 3, s: int = 1, act: Activation = nn.Identity) -> nn.Module:
    return conv(c, c, k, s, act, groups=c)


def round_to(value: float, step: int) -> int:
    rounded = max(step, int(value + step / 2) // step * step)
    return rounded + step if rounded < 0.9 * value else rounded


class Same(nn.Conv2d):
    """A convolution with TensorFlow's SAME padding."""

    def forward(self, x: Tensor) -> Tensor:
        pads: list[int] = []
        for size, k, s in zip(x.shape[2:], self.kernel_size, self.stride, strict=True):
            total = max((math.ceil(size / s) - 1) * s + k - size, 0)
            pads = [total // 2, total - total // 2, *pads]
        return super().forward(functional.pad(x, pads))


class FlattenPixels(nn.Module):
    """Flattens in NHWC order."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(1)


class Shortcut(nn.Module):
    def __init__(self, body: nn.Module, i: int, o: int) -> None:
        super().__init__()
        self.body = body
        self.side = nn.Identity() if i == o else conv(i, o)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.side(x)


class Harmonious(nn.Module):
    def __init__(self, i: int, o: int, s: int, t: int, k: int, act: Activation) -> None:
        super().__init__()
        self.computed, self.copied = o // 2, o - o // 2
        self.low = nn.Sequential(
            depthwise(i, k, 2), conv(i, i * t, act=act), depthwise(i * t, act=act), conv(i * t, self.computed)
        )
        self.smooth = depthwise(self.computed, k) if s == 1 else None

    def forward(self, x: Tensor) -> Tensor:
        keep, low = x[:, -self.copied :], self.low(x)
        if self.smooth is None:
            return torch.cat([functional.avg_pool2d(keep, 2), low], 1)
        enlarged = functional.interpolate(low, scale_factor=2)
        return torch.cat([keep, self.smooth(x[:, : self.computed] + enlarged)], 1)


def separable(i: int, o: int, s: int, act: Activation) -> nn.Module:
    return nn.Sequential(depthwise(i, 3, s, act), conv(i, o))


def residual(i: int, o: int, s: int, act: Activation) -> nn.Module:
    body = nn.Sequential(conv(i, o, 3, s, act), conv(o, o, 3, 1, act))
    return Shortcut(body, i, o) if s == 1 and i == o else body


def inverted_residual(i: int, o: int, s: int, t: int, act: Activation) -> nn.Module:
    body = nn.Sequential(conv(i, i * t, act=act) if t > 1 else nn.Identity(), separable(i * t, o, s, act))
    return Shortcut(body, i, o) if s == 1 and i == o else body


def derived_harmonious(i: int, o: int, s: int, t: int, act: Activation) -> nn.Module:
    body = Harmonious(i, o, s, t, 3, act)
    return Shortcut(body, i, o) if s == 1 else body


def flipped_residual(i: int, o: int, s: int, t: int, act: Activation) -> nn.Module:
    m = i // t if 6 * (i // t) >= o else round_to(math.ceil(o / 6), 16)
    full = t == 2 or i == o
    body = nn.Sequential(
        depthwise(i, act=act) if full else nn.Identity(),
        conv(i, m),
        conv(m, o, act=act),
        depthwise(o, 3, s) if full or s == 2 else nn.Identity(),
    )
    return Shortcut(body, i, o) if s == 1 else body


def head(features: int, classes: int, dropout: float = 0) -> nn.Module:
    return nn.Sequential(
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(dropout), nn.Linear(features, classes)
    )


def hbonext_v12a(classes: int, dropout: float = 0.5) -> nn.Module:
    dh, fir = derived_harmonious, flipped_residual
    rows = [(fir, 2, 16, 1), (dh, 2, 24, 1), (dh, 2, 32, 2), (fir, 6, 64, 2), (dh, 2, 64, 1), (dh, 1, 96, 1)]
    rows += [(fir, 6, 128, 2), (dh, 2, 192, 1), (fir, 6, 288, 1)]
    layers, i = [conv(3, 32, 3, 2, nn.Mish), separable(32, 16, 1, nn.Mish)], 16
    for block, t, o, s in rows:
        layers.append(block(i, o, s, t, nn.Mish))
        i = o
    return nn.Sequential(*layers, conv(i, 1024, act=nn.Mish), head(1024, classes, dropout))
