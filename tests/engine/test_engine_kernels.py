"""Every kernel set gives the bytes of TensorFlow Lite Micro's reference kernels."""

import os
import platform
from pathlib import Path

import numpy as np
import pytest
from emulated import CORES, build_for_aarch64, run

NEEDED_FLAGS = {
    "portable": "",
    "avx2": "avx2",
    "avx512-vnni": "avx512_vnni",
    "neon": "asimd",
    "neon-dot": "asimddp",
}


@pytest.fixture(scope="module")
def cases(write_cases, write_layers):
    return write_cases(ordinary=300, wide=100) + write_layers(225, np.int8)


@pytest.fixture(scope="module")
def float_layers(write_layers):
    return write_layers(150, np.float32)


@pytest.fixture(scope="module", params=NEEDED_FLAGS)
def native_set(request):
    if NEEDED_FLAGS[request.param] not in ["", *Path("/proc/cpuinfo").read_text().split()]:
        pytest.skip(f"this {platform.machine()} processor does not run {request.param}")
    return request.param


@pytest.fixture(scope="module")
def aarch64(need, tmp_path_factory):
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    return build_for_aarch64(tmp_path_factory.mktemp("aarch64"))


def outputs_of(command, folders, forced, expected):
    done = run(*command, *folders, env=os.environ | {"TUSKER_KERNELS": forced})
    assert done.stderr.decode().split() == [expected] * len(folders)
    return done.stdout


def check(command, cases, forced, expected):
    outputs, at = outputs_of(command, [folder for folder, _ in cases], forced, expected), 0
    for _, case in cases:
        assert outputs[at : (at := at + len(case.outputs))] == case.outputs, case.summary
    assert at == len(outputs) > 0


def check_floats(command, layers, forced, expected):
    outputs, at = outputs_of(command, [folder for folder, _ in layers], forced, expected), 0
    for _, layer in layers:
        theirs = np.frombuffer(layer.outputs, np.float32)
        ours = np.frombuffer(outputs[at : (at := at + theirs.nbytes)], np.float32)
        np.testing.assert_allclose(ours, theirs, 0, 2e-5 * abs(theirs).max(), err_msg=layer.summary)
    assert at == len(outputs) > 0


def test_floats_on_this_processor(build, float_layers, native_set):
    check_floats([build / "run_cases"], float_layers, native_set, native_set)


def test_float_layers_on_arm(aarch64, float_layers):
    check_floats(["qemu-aarch64", "-cpu", CORES["neon"], aarch64], float_layers[:20], "", "neon")


def test_this_processor(build, cases, native_set):
    check([build / "run_cases"], cases, native_set, native_set)


@pytest.mark.parametrize("kernels", CORES)
def test_arm_core_chooses_its_set(aarch64, cases, kernels):
    check(["qemu-aarch64", "-cpu", CORES[kernels], aarch64], cases, "", kernels)


def test_floats_and_state_on_arm(aarch64, tmp_path):
    graphs = pytest.importorskip("typed_graphs")
    for bundle in graphs.bundles(70):
        case = graphs.TypedCase(*bundle)
        (tmp_path / "model.tflite").write_bytes(case.model)
        (tmp_path / "in.bin").write_bytes(case.inputs)
        case.check(outputs_of(["qemu-aarch64", "-cpu", CORES["neon"], aarch64], [tmp_path], "", "neon"))


def check_against_portable(build, kernels, work, models):
    """Each of `models` is a file's bytes and its input."""
    folders = [work / str(number) for number in range(len(models))]
    for folder, (model, values) in zip(folders, models):
        folder.mkdir()
        (folder / "model.tflite").write_bytes(model)
        values.tofile(folder / "in.bin")
    plain, fast = (outputs_of([build / "run_cases"], folders, name, name) for name in ("portable", kernels))
    assert np.array_equal(np.frombuffer(plain, np.int8), np.frombuffer(fast, np.int8))
    return np.frombuffer(plain, np.int8)


def convolution(shape, weights, scales, biases, zero, copied=False):
    """Without padding, between tensors whose scale is 1. The input's zero point is -128.

    If `copied`, the input first passes unchanged through another convolution.
    """
    b = pytest.importorskip("builder").Builder()
    options = dict.fromkeys(["padding", "strideH", "strideW", "dilationHFactor", "dilationWFactor"], 1)

    def layer(x, weights, scales, biases, zero):
        out = [n - k + 1 for n, k in zip(shape[1:3], weights.shape[1:3])]
        filters = b.tensor(weights.shape, scales, data=weights)
        operands = [x, filters, b.tensor([len(weights)], scales, dtype=np.int32, data=biases)]
        return b.op("CONV_2D", operands, b.tensor([1, *out, len(weights)], 1, zero), "Conv2D", **options)

    x = first = b.tensor(shape, 1, -128)
    if copied:
        x = layer(x, 4 * np.eye(shape[3])[:, None, None], [0.25] * shape[3], [0] * shape[3], -128)
    return b.finish([first], [layer(x, weights, scales, biases, zero)])


def test_sums_beside_a_rounding_are_rescaled_exactly(build, native_set, tmp_path):
    """Outputs are estimated in float. Each channel has 256 sums in a row, around a step of its output."""
    random, models = np.random.default_rng(1), []
    for zero in [-128, -128, -128, 0, 127, -37]:
        scales = np.float32(2 ** random.uniform(-23, -1, 4096))
        scales[::16] = 2 ** np.floor(np.log2(scales[::16]))
        steps = random.integers(-128, 127, len(scales)) - zero + 0.5
        steps[scales > 0.1] *= 1000  # too large for an estimate
        biases = np.round(steps / scales.astype(float)) - 128
        model = convolution([1, 1, 256, 1], np.ones([len(scales), 1, 1, 1]), scales, biases, zero)
        models.append((model, np.arange(-128, 128).astype(np.int8)))
    assert len(np.unique(check_against_portable(build, native_set, tmp_path, models))) == 256


def test_the_largest_sums_survive_winograd(build, native_set, tmp_path):
    """It keeps 26 bits, which 114 channels of these weights just fit and 115 do not."""
    models = []
    for depth in (114, 115):
        weights = np.full([64, 3, 3, depth], 127) * np.resize([1, -1], 64).reshape(-1, 1, 1, 1)
        model = convolution([1, 18, 18, depth], weights, [3e-6] * 64, [0] * 64, 0)
        models.append((model, np.full([18, 18, depth], 127, np.int8)))
    assert set(check_against_portable(build, native_set, tmp_path, models)) == {-101, -100, 100, 101}


def test_the_largest_terms_survive_crossing(build, native_set, tmp_path):
    """An input's term plus a weight's must fit 16 bits. Each tile drives one point's term to its limit."""
    signs = np.sign([[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0], [0, -2, -1, 2, 1, 0]])
    signs = [*signs, [0, 1, -1, -1, 1, 0], [0, 1, 0, -1, 0, 1]]
    tiles = [way * np.outer(down, across) for down in signs for across in signs for way in (1, -1, 1, -1)]
    image = np.where(np.hstack(tiles) > 0, 127, -128).astype(np.int8)[..., None].repeat(48, 2)
    models = []
    for size in range(78, 128, 7):
        for pattern in [1, 1, 1, 1], [1, -1, 1, -1]:
            weights = np.broadcast_to(np.reshape(pattern, [4, 1]), [48, 3, 4, 48]) * size
            weights = weights * np.resize([1, -1], 48).reshape(-1, 1, 1, 1)
            models.append((convolution([1, *image.shape], weights, [6e-6] * 48, [0] * 48, 0), image))
    assert len(np.unique(check_against_portable(build, native_set, tmp_path, models))) > 50


def test_dense_layers_skip_any_share_of_zeros(build, native_set, tmp_path):
    random, models = np.random.default_rng(1), []
    for number in range(40):
        depth, count = random.integers(64, 400), 64 * random.integers(2, 11) - random.integers(0, 16)
        weights, biases = (
            random.integers(-127, 128, [count, 1, 1, depth]),
            random.integers(-9000, 9000, count),
        )
        scales = random.uniform(2e-4, 1e-3, count)
        model = convolution([1, 1, 1, depth], weights, scales, biases, [-128, 3][number % 2], copied=True)
        zeros = random.random([6, depth]) < np.linspace(0, 1, 6)[:, None]
        models.append((model, np.where(zeros, -128, random.integers(-127, 128, zeros.shape)).astype(np.int8)))
    assert len(np.unique(check_against_portable(build, native_set, tmp_path, models))) == 256


def test_every_pair_of_bytes_is_added_exactly(build, native_set, tmp_path):
    """Sums are estimated, and only those near a half are worked out in full."""
    builder = pytest.importorskip("builder")
    random, models = np.random.default_rng(1), []
    for number in range(120):
        scales = 2.0 ** (random.integers(-8, -4, 3) if number % 4 == 0 else random.uniform(-9, -2, 3))
        b = builder.Builder()
        x, y, total = (b.tensor([256, 256], scale, random.integers(-128, 128)) for scale in scales)
        b.op(*(["ADD", [x, y], total, "Add"] if number % 3 else ["SUB", [x, y], total, "Sub"]))
        models.append((b.finish([x, y], [total]), np.indices([256, 256], np.uint8)))
    assert len(check_against_portable(build, native_set, tmp_path, models)) == len(models) * 256 * 256
