#!/usr/bin/env python3
"""Lists the frames that the shipped model learns from, as a data set that points at the originals.

    models/choose_frames.py THERMAL_DIR OUTPUT_DIR SET...

THERMAL_DIR holds the unpacked sets, and train-tags.csv. Most elephants in `train` are distant or repeated,
often a mere blob, and teach that any blob is an elephant: those are left out. Needs NumPy and Pillow.
"""

import csv
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

FARTHEST_METRES = 10
LEAST_WARM_PIXELS = 200  # of an elephant with no tag, in an 80x60 frame
WARM_LEVELS = 70  # above the cooler part of the row
REPEAT_LEVELS = 10  # the root mean square difference of two 20x15 thumbnails
REPEAT_MEMORY = 60  # frames


def read_table(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_table(path: Path, columns: list[str], rows: list[dict[str, str]]) -> None:
    with path.open("x", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def nearest(metres: str) -> float:
    return min(map(float, re.findall(r"\d+", metres)), default=np.inf)


def count_warm(frame: Image.Image) -> int:
    levels = np.asarray(frame, float)
    return int((levels > np.percentile(levels, 25, axis=1, keepdims=True) + WARM_LEVELS).sum())


def is_near(frame: Image.Image, metres: str) -> bool:
    return nearest(metres) < FARTHEST_METRES if metres else count_warm(frame) >= LEAST_WARM_PIXELS


def choose(folder: Path, metres: dict[str, str]) -> list[dict[str, str]]:
    chosen = []
    seen: dict[str, list[np.ndarray]] = defaultdict(list)
    for row in read_table(folder / "index.csv"):
        if row["label"] == "elephant":
            frame = Image.open(folder / row["file"]).convert("L")
            small = np.asarray(frame.resize((20, 15), Image.Resampling.BOX), float)
            recent = seen[row["recording"]][-REPEAT_MEMORY:]
            repeats = any(np.mean((small - old) ** 2) < REPEAT_LEVELS**2 for old in recent)
            if repeats or not is_near(frame, metres.get(row["file"], "")):
                continue
            seen[row["recording"]].append(small)
        chosen.append(row)
    return chosen


def main() -> None:
    arguments = sys.argv[1:]
    if len(arguments) < 3:
        sys.exit(__doc__)
    thermal, output = Path(arguments[0]).resolve(), Path(arguments[1])
    metres = {row["file"]: row["metres"] for row in read_table(thermal / "train-tags.csv")}
    if not metres:
        sys.exit(f"{thermal / 'train-tags.csv'} is missing")
    frames, boxes = [], []
    for name in arguments[2:]:
        folder = thermal / name
        chosen = choose(folder, metres)
        files = {row["file"] for row in chosen}
        frames += [row | {"file": str(folder / row["file"])} for row in chosen]
        # Only the boxes inside a set: those of the elephants leave out people and take a group as one.
        listed = read_table(folder / "boxes.csv")
        boxes += [row | {"file": str(folder / row["file"])} for row in listed if row["file"] in files]
    output.mkdir(parents=True)
    write_table(output / "index.csv", ["file", "label", "recording"], frames)
    write_table(output / "boxes.csv", ["file", "label", "x0", "y0", "x1", "y1"], boxes)
    print(f"{len(frames)} frames, {len(boxes)} boxes")


if __name__ == "__main__":
    main()
