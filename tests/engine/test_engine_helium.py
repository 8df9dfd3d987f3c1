"""`tusker compile --target cortex-m55` gives the reference's bytes on QEMU's mps3-an547."""

import pytest
from emulated import GCC, build_for_an547, run_on_an547

CLANG = ["clang", "--target=arm-none-eabi", "-fshort-enums", "-isystem", "/usr/lib/arm-none-eabi/include"]
STACK_ALLOWANCE, CALLER_BYTES = 384, 48  # what `tusker compile` promises, and model_run's share
BUILDS = [(GCC, "-O2")] * 5 + [
    (GCC, "-O0"),
    (["arm-none-eabi-gcc", "-xc++", "-fno-exceptions"], "-Os"),
    (CLANG, "-O2"),
]


@pytest.fixture(autouse=True)
def tools(need):
    need("arm-none-eabi-gcc", "clang", "qemu-system-arm")


def test_random_graphs(build, write_cases):
    calls = ""
    for number, (folder, case) in enumerate(write_cases(ordinary=28, wide=4)):
        compiler, level = BUILDS[number % len(BUILDS)]
        build_for_an547(build / "tusker", folder, compiler=compiler, level=level)
        run_on_an547(folder)
        assert (folder / "out.bin").read_bytes() == case.outputs, f"{compiler} {level}\n{case.summary}"
        if (compiler, level) == (GCC, "-O2"):
            frames = sorted(
                int(line.split("\t")[1]) for line in (folder / "model.su").read_text().splitlines()
            )
            assert frames[-1] + CALLER_BYTES <= STACK_ALLOWANCE, case.summary
        calls += (folder / "model.c").read_text()
    for kernel in ("conv", "depthwise", "binary", "lookup", "pool", "reduce"):
        assert f"tk_helium_{kernel}_s8(" in calls


@pytest.mark.parametrize("number", range(7))
def test_typed_graphs(build, tmp_path, number):
    graphs = pytest.importorskip("typed_graphs")
    first, count, recipes = graphs.bundles(len(graphs.RECIPES) // 6 + 1)[number]
    case = graphs.TypedCase(first + 200 * len(recipes), count, recipes)
    (tmp_path / "model.tflite").write_bytes(case.model)
    (tmp_path / "in.bin").write_bytes(case.inputs)
    compiler, level = BUILDS[-1 - number]
    build_for_an547(build / "tusker", tmp_path, compiler=compiler, level=level)
    run_on_an547(tmp_path)
    case.check((tmp_path / "out.bin").read_bytes())
