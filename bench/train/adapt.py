"""Measures `tusker adapt` in Assam: it learns from the even recordings and is judged on the odd ones.

Usage: adapt.py TUSKER MODEL THERMAL_DIR [SEED]
"""

import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

Row = dict[str, str]

# What models/elephant.recipe holds out of thermal/train.
ZOO = (3, 12, 18, 26, 27, 28, 46, 50, 55, 65, 66, 67, 72, 74, 78, 91, 109, 116, 132, 133, 148)
VALIDATION = [
    "cacophony-20181123-022114",
    "cacophony-possum",
    "cacophony-small",
    "zebu-female1",
    "zebu-female2",
] + [f"zoo-{number:03}" for number in ZOO]


def read_index(folder: Path) -> list[Row]:
    with (folder / "index.csv").open() as stream:
        return [{**row, "file": str(folder.resolve() / row["file"])} for row in csv.DictReader(stream)]


def write_index(path: Path, rows: list[Row]) -> Path:
    with path.open("w") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def describe(tusker: str, model: Path, index: Path) -> str:
    report = json.loads(subprocess.check_output([tusker, "eval", model, index, "--json"]))
    errors = round(report["count"] * (1 - report["accuracy"]))
    shares = f"accuracy {report['accuracy']:.1%}, balanced {report['balanced_accuracy']:.1%}"
    return f"{errors} errors in {report['count']}, {shares}"


def main(tusker: str, model: Path, thermal: Path, seed: int, work: Path) -> None:
    field = [row for row in read_index(thermal / "test") if row["recording"].startswith("field-")]
    even = [row for row in field if int(row["recording"][-1]) % 2 == 0]
    chooser = random.Random(seed)
    local = [
        row
        for label in ("elephant", "human")
        for row in chooser.sample([r for r in even if r["label"] == label], 50)
    ]
    odd = write_index(work / "odd.csv", [row for row in field if row not in even])
    held = write_index(
        work / "held.csv", [r for r in read_index(thermal / "train") if r["recording"] in VALIDATION]
    )

    adapted = work / "site.tflite"
    start = time.monotonic()
    subprocess.run(
        [tusker, "adapt", model, write_index(work / "local.csv", local), "-o", adapted], check=True
    )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.monotonic() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    for name, index in (("odd recordings", odd), ("validation", held)):
        print(f"{name}, before: {describe(tusker, model, index)}")
        print(f"{name}, after:  {describe(tusker, adapted, index)}")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int((sys.argv + ["1"])[4]), Path(folder))
