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
def cases(write_cases):
    return write_cases(ordinary=300, wide=100)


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


def test_every_pair_of_bytes_is_added_exactly(build, native_set, tmp_path):
    """Sums are estimated, and only those near a half are worked out in full."""
    builder = pytest.importorskip("builder")
    random, folders = np.random.default_rng(1), []
    for number in range(120):
        scales = 2.0 ** (random.integers(-8, -4, 3) if number % 4 == 0 else random.uniform(-9, -2, 3))
        b = builder.Builder()
        x, y, total = (b.tensor([256, 256], scale, random.integers(-128, 128)) for scale in scales)
        b.op(*(["ADD", [x, y], total, "Add"] if number % 3 else ["SUB", [x, y], total, "Sub"]))
        folders.append(tmp_path / str(number))
        folders[-1].mkdir()
        (folders[-1] / "model.tflite").write_bytes(b.finish([x, y], [total]))
        np.indices([256, 256], np.uint8).tofile(folders[-1] / "in.bin")
    plain, fast = (
        outputs_of([build / "run_cases"], folders, name, name) for name in ("portable", native_set)
    )
    assert len(plain) == len(folders) * 256 * 256
    assert np.array_equal(np.frombuffer(plain, np.int8), np.frombuffer(fast, np.int8))
