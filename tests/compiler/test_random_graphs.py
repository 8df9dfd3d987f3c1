"""The host and every target give TensorFlow Lite Micro's bytes on random graphs.

TUSKER_SEEDS=FIRST:END runs other seeds than the usual ones.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from random_graphs import Case

EMULATED = ["cortex-m4", "cortex-m7", "cortex-m0plus", "riscv32"]
STACK_ALLOWANCE = 384


def seeds(usual):
    return range(*map(int, os.environ.get("TUSKER_SEEDS", usual).split(":")))


def save(case, folder):
    (folder / "in.bin").write_bytes(case.inputs)
    (folder / "m.tflite").write_bytes(case.model)
    return folder / "m.tflite"


def check_host(tusker, case, folder):
    tusker(
        "run", save(case, folder), "--raw", folder / "in.bin", "-o", folder / "out.bin", summary=case.summary
    )
    assert (folder / "out.bin").read_bytes() == case.outputs, case.summary


def limits(tusker, folder, target, seed):
    """No limit, the least RAM (the most steps taking turns), or less flash."""
    command = ["compile", folder / "m.tflite", "--target", target, "-o", folder / "c"]
    if seed % 3 == 0:
        return []
    if seed % 6 == 1:
        usual = json.loads(tusker(*command, "--json").stdout)["flash_bytes"]
        least = int(re.search(r"least is (\d+)", tusker(*command, "--max-flash", 1, status=1).stderr)[1])
        return ["--max-flash", max(usual - 1, least)]
    least = int(re.search(r"least is (\d+)", tusker(*command, "--max-ram", 1, status=1).stderr)[1])
    return ["--max-ram", least + (seed % 6 - 2) * least // 8]


@pytest.mark.parametrize("seed", seeds("0:400"))
def test_host(tusker, tmp_path, seed):
    check_host(tusker, Case(seed), tmp_path)


def profile(tusker, case, folder, target, limit):
    """The profiler fails if an output is not the host's, or at any access outside the arena and the state."""
    options = ["--target", target, "--raw", folder / "in.bin", "--json", *limit]
    report = json.loads(tusker("profile", folder / "m.tflite", *options, summary=case.summary).stdout)
    assert report["stack_bytes"] <= STACK_ALLOWANCE
    assert sum(layer["cycles"] for layer in report["layers"]) == report["cycles"]
    return report


@pytest.mark.parametrize("target", EMULATED)
@pytest.mark.parametrize("seed", seeds("1000:1018"))
def test_emulated(tusker, tmp_path, seed, target):
    case = Case(seed + 100000 * EMULATED.index(target), runs=4)
    check_host(tusker, case, tmp_path)
    options = limits(tusker, tmp_path, target, seed)
    report = profile(tusker, case, tmp_path, target, options)
    for option, key in ("--max-ram", "ram_bytes"), ("--max-flash", "flash_bytes"):
        if option in options:
            assert report[key] <= options[-1], case.summary


@pytest.mark.parametrize("seed", seeds("2000:2018"))
def test_portable(tusker, tmp_path, seed):
    case = Case(seed)
    model = save(case, tmp_path)
    tusker(
        "compile", model, "--target", "portable", "-o", tmp_path, *limits(tusker, tmp_path, "portable", seed)
    )
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-O{seed % 3}", "-I", tmp_path]
    sources = [tmp_path / "model.c", Path(__file__).with_name("run_model.c")]
    sanitize = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["cc", *flags, *sanitize, *sources, "-o", tmp_path / "run"], check=True)
    done = subprocess.run([tmp_path / "run"], input=case.inputs, stdout=subprocess.PIPE, check=True)
    assert done.stdout == case.outputs, case.summary
