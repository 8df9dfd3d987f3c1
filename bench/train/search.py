"""Space b with early stopping beside plain random search, or on two MPI ranks beside one.

Usage: search.py stopping|ranks TUSKER THERMAL_TRAIN_DIR OUT_DIR [EVERY_NTH_FRAME [SEED]]

Searches that OUT_DIR already holds are not run again.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Trial = dict[str, Any]


def prepare(frames: Path, out: Path, step: int) -> None:
    """With fewer frames the batch is smaller too, or a trial would have too few steps to learn anything."""
    out.mkdir(parents=True, exist_ok=True)
    header, *rows = (frames / "index.csv").read_text().splitlines()
    (out / "index.csv").write_text(
        "\n".join([header, *(f"{frames.resolve()}/{row}" for row in rows[::step])])
    )
    space = (Path(__file__).parents[2] / "models/search/b.txt").read_text()
    (out / "b.txt").write_text(space.replace("batch      100", "batch      32") if step > 1 else space)


def search(
    tusker: Path, out: Path, name: str, options: list[str], launcher: tuple[str, ...] = ()
) -> dict[str, Any]:
    record = out / f"{name}.json"
    if not record.exists():
        command = [*launcher, str(tusker), "search", str(out / "b.txt"), "--data", str(out / "index.csv")]
        command += ["--split", "random", "--threads", "1", "--json", "-o", str(out / name), *options]
        cpu, wall = sum(os.times()[2:4]), time.monotonic()
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        record.write_text(
            json.dumps({**result, "cpu": sum(os.times()[2:4]) - cpu, "wall": time.monotonic() - wall})
        )
    return dict(json.loads(record.read_text()))


def score(trial: Trial, scale: list[Trial], classes: list[str]) -> float:
    """Sagadin's score, with the worst and best of each measure taken from `scale`."""

    def measures(t: Trial) -> list[float]:
        return [
            -t["cycles"],
            -t["ram_bytes"],
            -t["flash_bytes"],
            *(v for c in t["classes"] for v in c.values()),
        ]

    weights = [30, 15, 5, *(4 if name == "empty" else 7 for name in classes for _ in range(2))]
    columns = zip(*map(measures, scale), strict=True)
    return sum(
        w * (v - min(c)) / (max(c) - min(c))
        for w, v, c in zip(weights, measures(trial), columns, strict=True)
    )


def compare_stopping(tusker: Path, out: Path, seed: str) -> None:
    plain = search(tusker, out, "plain", ["--seed", seed, "--no-early-stopping"])
    for name, result in [
        ("plain", plain),
        ("early stopping", search(tusker, out, "early", ["--seed", seed])),
    ]:
        best = result["trials"][0]
        print(
            f"{name}: {result['cpu']:.0f} s of CPU, {sum(t['epochs'] for t in result['trials'])} epochs; "
            f"trial {best['trial']} scores {score(best, plain['trials'], plain['classes']):.1f} on the plain "
            f"search's scale, with {best['accuracy']:.1%} at {best['cycles'] / 1e6:.2f} M cycles"
        )


def compare_ranks(tusker: Path, out: Path, seed: str) -> None:
    options = ["--seed", seed, "--no-early-stopping", "--trials", "24", "--epochs", "2"]
    results = [search(tusker, out, f"ranks-{n}", options, ("mpirun", "-np", n)) for n in "12"]
    for ranks, result in enumerate(results, 1):
        busy = sum(t["seconds"] for t in result["trials"]) / ranks / result["wall"]
        print(
            f"{ranks}: {result['wall']:.1f} s, {result['cpu']:.1f} s of CPU, in trials {busy:.1%} of the time"
        )
    print(f"{results[0]['wall'] / results[1]['wall']:.2f} times as fast")


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    step, seed = [*sys.argv[5:], "1", "1"][:2]
    prepare(Path(sys.argv[3]), Path(sys.argv[4]), int(step))
    {"stopping": compare_stopping, "ranks": compare_ranks}[sys.argv[1]](
        Path(sys.argv[2]), Path(sys.argv[4]), seed
    )
