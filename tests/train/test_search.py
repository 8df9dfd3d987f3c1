"""`tusker search` as users run it, on tiny pictures."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")
pytestmark = pytest.mark.skipif(
    not shutil.which("arm-none-eabi-gcc"), reason="arm-none-eabi-gcc is not installed"
)

TUSKER = Path(os.environ["TUSKER_BUILD"]) / "tusker"
SPACE = """arch 0b
input 8x8
F1 2 to 8 step 2
F2 = 4
F3 = 4
D 4 | 64
rate 1e-2 | 1e-6
batch 16
epochs 6
augment none
split random
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Pictures that are warm on one side, and a space."""
    root, random = tmp_path_factory.mktemp("search"), np.random.default_rng(1)
    for name, side in [("left", slice(0, 4)), ("right", slice(4, 8))]:
        (root / "data" / name).mkdir(parents=True)
        for i in range(40):
            pixels = random.uniform(0, 120, (8, 8))
            pixels[:, side] += 120
            Image.fromarray(pixels.astype(np.uint8)).save(root / "data" / name / f"{i}.png")
    (root / "space.txt").write_text(SPACE)
    return root


def command(folder, out, *options, space="space.txt"):
    return [
        TUSKER,
        "search",
        folder / space,
        "--data",
        folder / "data",
        "-o",
        out,
        "--threads",
        "1",
        "--json",
        *options,
    ]


def search(folder, out, *options, before=()):
    done = subprocess.run(
        [*before, *command(folder, out, *options)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["trials"]


def refusal(folder, out, *options, space="space.txt"):
    done = subprocess.run(
        command(folder, out, *options, space=space), capture_output=True, text=True, check=False
    )
    assert done.returncode == 1, done.stderr
    return done.stderr


def models(out):
    return {path.parent.name: path.read_bytes() for path in out.glob("trials/*/model.tflite")}


@pytest.fixture(scope="module")
def plain(folder):
    return search(folder, folder / "plain", "--trials", "4", "--no-early-stopping")


def test_poor_trials_stop_early_and_every_model_is_kept(folder, tmp_path):
    trials = search(folder, tmp_path, "--trials", "6")
    best = trials[0]
    assert (best["state"], best["epochs"], best["accuracy"]) == ("complete", 6, 1)
    assert any(t["state"] == "stopped" and t["epochs"] < 6 for t in trials)
    assert [t["score"] for t in trials] == sorted((t["score"] for t in trials), reverse=True)
    assert len({t["settings"] for t in trials}) == len(models(tmp_path)) == 6
    assert (tmp_path / "model.tflite").read_bytes() == models(tmp_path)[str(best["trial"])]
    assert best["settings"] in (tmp_path / "report.html").read_text()


def test_other_weights_rank_again_without_training(folder, plain):
    again = search(
        folder,
        folder / "plain",
        "--trials",
        "4",
        "--no-early-stopping",
        "--weights",
        "left=0,right=0,ram=0,flash=0",
    )
    assert [t["cycles"] for t in again] == sorted(t["cycles"] for t in plain)
    assert (again[0]["score"], again[-1]["score"]) == (100, 0)
    assert {t["seconds"] for t in again} == {t["seconds"] for t in plain}


def test_trials_over_budget_are_not_trained(folder, plain, tmp_path):
    first, second = sorted(plain, key=lambda t: t["trial"])[:2]
    budget = (first["cycles"] + second["cycles"]) // 2
    kept, dropped = search(folder, tmp_path, "--trials", "2", "--max-cycles", str(budget))
    assert kept["cycles"] <= budget < dropped["cycles"]
    profile = [TUSKER, "profile", tmp_path / "model.tflite", "--target", "cortex-m4", "--json"]
    assert kept["flash_bytes"] == json.loads(subprocess.check_output(profile))["flash_bytes"]
    assert (dropped["state"], dropped["epochs"], len(models(tmp_path))) == ("over budget", 0, 1)


def test_a_killed_search_continues_to_the_same_models(folder, plain, tmp_path):
    options = "--trials", "4", "--no-early-stopping"
    with subprocess.Popen(
        command(folder, tmp_path, *options), env={**os.environ, "TMPDIR": str(tmp_path)}
    ) as process:
        while not (tmp_path / "trials/1/trial.json").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        second = refusal(folder, tmp_path, *options)
        process.kill()
    assert "another search is running" in second
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trials/*/trial.json")}
    assert 0 < len(finished) < len(plain)
    search(folder, tmp_path, *options)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert models(tmp_path) == models(folder / "plain")


def test_two_ranks_give_the_same_models(folder, plain, tmp_path):
    if not shutil.which("ompi_info") or b"libmpi" not in TUSKER.read_bytes():
        pytest.skip("Open MPI is not installed, or tusker was built without it")
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2"]
    assert len(search(folder, tmp_path, "--trials", "4", "--no-early-stopping", before=mpirun)) == len(plain)
    assert models(tmp_path) == models(folder / "plain")


def test_another_search_is_not_mixed_in(folder, plain):
    assert "space differs" in refusal(folder, folder / "plain", "--no-early-stopping", "--epochs", "2")
    assert len(models(folder / "plain")) == len(plain)


def test_a_parameter_may_choose_the_input(folder, tmp_path):
    arch, space = tmp_path / "net.arch", tmp_path / "space.txt"
    arch.write_text("let size=8x8x1\ninput $size\nconv c=4\nhead\n")
    space.write_text(f"arch {arch}\nsize 8x8x1 | 6x6x1\nepochs 1\nsplit random\n")
    done = subprocess.run(command(folder, tmp_path / "out", space=space), capture_output=True, check=True)
    assert [trial["state"] for trial in json.loads(done.stdout)["trials"]] == ["complete"] * 2


def test_an_unknown_name_is_reported(folder, tmp_path):
    (folder / "typo.txt").write_text(SPACE.replace("F1", "G1"))
    assert "g1" in refusal(folder, tmp_path, space="typo.txt").lower()
