"""Runs and searches that Tusker 0.1 began go on. The folders in version1/ are as that release wrote them,
with the commands in RUNS and SEARCH, from the pictures that `write_pictures` makes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "version1"
COMMON = "--data data --split random --augment none --batch 16 --schedule constant --warmup 0 --threads 1"
COMMON += " --target none --qat-epochs 0 --json"
RUNS = {
    "run": "--arch net.arch --normalise image --stretch no --optimiser muon",
    "tuned": "--init start.tflite --freeze 1",
    "stretched": "--arch net.arch",
}
SEARCH = "search space.txt --data data -o search --threads 1 --json"
# What that release gives when it goes on from epoch 2 itself.
THIRD_LOSSES = {"run": 0.65493, "tuned": 0.65825}


def write_pictures(folder):
    """The first has a dead pixel, which the stretch of that release followed and today's does not."""
    for number in range(48):
        pixels = bytearray((number * 7 + i * i) % 23 + 20 * (i % 16 // 8 == number % 2) for i in range(256))
        path = folder / "data" / ["left", "right"][number % 2] / f"{number}.pgm"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P5 16 16 255\n" + pixels)
    deep = b"".join((30000 + i if i else 65535).to_bytes(2, "big") for i in range(256))
    (folder / "data/left/0.pgm").write_bytes(b"P5 16 16 65535\n" + deep)


@pytest.fixture
def tusker(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    write_pictures(tmp_path)

    def run(command):
        program = Path(os.environ["TUSKER_BUILD"]).resolve() / "tusker"
        return subprocess.run([program, *command.split()], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", RUNS)
def test_a_run_goes_on(tusker, name):
    result = tusker(f"train {COMMON} {RUNS[name]} --epochs 3 -o {name}")
    assert result.returncode == 0, result.stderr
    epochs = json.loads(result.stdout)["epochs"]
    assert len(epochs) == 3
    if name in THIRD_LOSSES:
        assert epochs[2]["loss"] == pytest.approx(THIRD_LOSSES[name], abs=1e-4)
    assert ("cannot be compared" in result.stderr) == (name == "stretched")
    assert tusker(f"train {COMMON} {RUNS[name]} --epochs 4 -o {name}").returncode == 0


def test_other_pictures_or_layers_are_still_refused(tusker, tmp_path):
    assert "not this one" in tusker(f"train {COMMON} {RUNS['run']} --input 32 --epochs 3 -o run").stderr
    (tmp_path / "data/left/0.pgm").unlink()
    assert "not these" in tusker(f"train {COMMON} {RUNS['run']} --epochs 3 -o run").stderr
    (tmp_path / "data/left").rename(tmp_path / "data/other")
    assert "not these" in tusker(f"train {COMMON} {RUNS['stretched']} --epochs 3 -o stretched").stderr


def test_a_run_is_a_start_for_another(tusker):
    assert tusker(f"train {COMMON} --init run --input 32 --epochs 1 -o new").returncode == 0


def test_a_search_goes_on(tusker, tmp_path, need):
    need("arm-none-eabi-gcc")
    before = (tmp_path / "search/trials/1/trial.json").read_bytes()
    result = tusker(f"{SEARCH} --trials 2")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "search/trials/1/trial.json").read_bytes() == before
    assert (tmp_path / "search/trials/2/trial.json").exists()
