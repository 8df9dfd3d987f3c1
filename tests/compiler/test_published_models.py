"""Other people's models give the reference's bytes  on the host and, the quick ones, on emulated cores."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro.python.tflite_micro import runtime

NEED_LITERT = {"mish", "dilated_depthwise"}
EMULATED = [
    "thermal_338b",
    "mlperf_keywords",
    "mlperf_wake_words",
    "harmonious_block",
    "squeeze_excite",
    "mish",
]


def reference(path, rng):
    """One random input and its output."""
    litert = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    litert.allocate_tensors()
    port = litert.get_input_details()[0]
    levels = rng.integers(0, 256, port["shape"])
    values = np.float32(levels / 255) if port["dtype"] == np.float32 else levels.astype(port["dtype"])
    if path.stem in NEED_LITERT:
        litert.set_tensor(port["index"], values)
        litert.invoke()
        return values, litert.get_tensor(litert.get_output_details()[0]["index"])
    micro = runtime.Interpreter.from_file(str(path), arena_size=8 << 20)
    micro.set_input(values, 0)
    micro.invoke()
    return values, micro.get_output(0)


def test_host(tusker, shared, tmp_path):
    with (shared / "models/manifest.tsv").open() as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    assert len(rows) > 20
    for row in rows:
        path = shared / f"models/{row['name']}.tflite"
        if row["role"] == "refuse":
            assert "int8" in tusker("compile", path, "-t", "cortex-m4", "-o", tmp_path / "c", status=1).stderr
            continue
        values, expected = reference(path, np.random.default_rng(1))
        values.tofile(tmp_path / "in.bin")
        tusker("run", path, "--raw", tmp_path / "in.bin", "-o", tmp_path / "out.bin")
        assert (tmp_path / "out.bin").read_bytes() == expected.tobytes(), row["name"]


@pytest.mark.parametrize("number", range(len(EMULATED)))
def test_emulated(tusker, shared, number):
    target = ["cortex-m4", "cortex-m7"][number % 2]
    report = tusker("profile", shared / f"models/{EMULATED[number]}.tflite", "--target", target).stdout
    assert "equals the host's" in report


def test_wide_models_on_the_host(shared):
    """Wake words, LSTMs, detectors, 16-bit and float models, each over a sequence of inputs."""
    command = [
        sys.executable,
        shared / "tools/check-compiler",
        Path(os.environ["TUSKER_BUILD"]) / "tusker",
        "--target",
        "host",
    ]
    done = subprocess.run(
        [*command, "--manifest", shared / "models/wide/manifest.tsv"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
