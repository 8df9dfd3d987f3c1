"""Every operator, in every type, gives the reference's results on the host and every target, over many runs.

TUSKER_ROUNDS=FIRST:END draws other graphs than the usual ones.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from test_random_graphs import EMULATED, limits, profile, save
from typed_graphs import LITERT_RECIPES, RECIPES, TypedCase, bundles

SOURCE = Path(__file__).parents[2]
BUNDLES = bundles(27)


def rounds(usual):
    return range(*map(int, os.environ.get("TUSKER_ROUNDS", usual).split(":")))


def drawn(bundle, number):
    first, count, recipes = bundle
    return TypedCase(first + number * len(recipes), count, recipes)


def check_host(tusker, case, folder):
    tusker(
        "run", save(case, folder), "--raw", folder / "in.bin", "-o", folder / "out.bin", summary=case.summary
    )
    case.check((folder / "out.bin").read_bytes())


@pytest.mark.parametrize("number", rounds("0:3"))
@pytest.mark.parametrize("recipes", [RECIPES, LITERT_RECIPES], ids=["micro", "litert"])
def test_host(tusker, tmp_path, recipes, number):
    for first in range(len(recipes)):
        check_host(tusker, drawn((first, 1, recipes), number), tmp_path)


@pytest.mark.parametrize("kernels", ["portable", "avx2"])
def test_float_layers_on_narrower_vectors(tusker, tmp_path, monkeypatch, kernels):
    if kernels == "avx2" and "avx2" not in Path("/proc/cpuinfo").read_text():
        kernels = "portable"
    monkeypatch.setenv("TUSKER_KERNELS", kernels)
    for bundle in BUNDLES:
        check_host(tusker, drawn(bundle, 5), tmp_path)


@pytest.mark.parametrize("number", rounds("0:1"))
@pytest.mark.parametrize("target", EMULATED)
@pytest.mark.parametrize("bundle", BUNDLES)
def test_emulated(tusker, tmp_path, bundle, target, number):
    case = drawn(bundle, 10 + len(EMULATED) * number + EMULATED.index(target))
    check_host(tusker, case, tmp_path)
    limit = limits(tusker, tmp_path, target, 2 * (target == "cortex-m4"))
    report = profile(tusker, case, tmp_path, target, limit)
    options = ["-o", tmp_path / "c", "--target", target, "--json", *limit]
    promised = json.loads(tusker("compile", tmp_path / "m.tflite", *options).stdout)
    assert report["ram_bytes"] <= promised["ram_bytes"] and report["flash_bytes"] <= promised["flash_bytes"]


@pytest.mark.parametrize("number", rounds("0:1"))
@pytest.mark.parametrize("bundle", BUNDLES)
def test_portable(tusker, tmp_path, bundle, number):
    """run_model.c goes through its inputs twice, with a reset between."""
    case = drawn(bundle, 100 + number)
    tusker("compile", save(case, tmp_path), "--target", "portable", "-o", tmp_path, summary=case.summary)
    flags = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-O{number % 3}",
        "-I",
        tmp_path,
        "-DRUNS_BEFORE_RESET=12",
    ]
    sources = [tmp_path / "model.c", Path(__file__).with_name("run_model.c")]
    sanitize = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["cc", *flags, *sanitize, *sources, "-lm", "-o", tmp_path / "run"], check=True)
    outputs = subprocess.run(
        [tmp_path / "run"], input=2 * case.inputs, stdout=subprocess.PIPE, check=True
    ).stdout
    case.check(outputs[: len(outputs) // 2])
    case.check(outputs[len(outputs) // 2 :])


def test_every_kind_of_step_is_drawn(tusker, tmp_path):
    """Those of the int8 graphs apart."""
    calls = ""
    for bundle in BUNDLES:
        tusker("compile", save(drawn(bundle, 100), tmp_path), "--target", "portable", "-o", tmp_path)
        calls += (tmp_path / "model.c").read_text()
    kernels = re.findall(r"X\(\w+, (tk_\w+), ", (SOURCE / "src/compiler/plan/plan.h").read_text())
    int8 = {
        "tk_pool_s8",
        "tk_quantize_f32",
        "tk_resize_any",
        "tk_softmax_s8",
        "tk_binary_s8",
        "tk_depthwise_s8",
    }
    assert len(kernels) > 30 and not [k for k in set(kernels) - int8 if f"{k}(&" not in calls]


@pytest.mark.parametrize("style", ["cut after", "cut before", "split"])
def test_a_stream_copies_only_its_new_rows(tusker, tmp_path, style):
    first = next(
        k for k, (method, _, name) in enumerate(RECIPES) if method.__name__ == "stream" and name == style
    )
    tusker("compile", save(TypedCase(first), tmp_path), "--target", "portable", "-o", tmp_path)
    code = (tmp_path / "model.c").read_text()
    assert "tk_history_append" in code and "VARIABLE" not in code and "CONCATENATION" not in code
