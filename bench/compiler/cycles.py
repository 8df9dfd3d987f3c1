"""Modelled cycles, RAM and flash beside TensorFlow Lite Micro with CMSIS-NN, as a Markdown table.

Usage: cycles.py TUSKER MODELS_DIR

MODELS_DIR/manifest.tsv lists the models and the peer's figures, which come from the same cycle model.
"""

import csv
import json
import statistics
import subprocess
import sys
from pathlib import Path

CORES = ("m4", "m7")


def profile(tusker: str, model: Path, core: str) -> dict[str, int]:
    command = [tusker, "profile", str(model), "--target", f"cortex-{core}", "--json"]
    report: dict[str, int] = json.loads(subprocess.check_output(command))
    return report


def main(tusker: str, folder: Path) -> None:
    with (folder / "manifest.tsv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest, delimiter="\t") if row["role"] == "speed"]
    print("| Model | M4 cycles | Speed | M7 cycles | Speed | RAM | Of the peer's | Flash | Of the peer's |")
    print("|---" + "|--:" * 8 + "|")
    all_ratios = []
    for row in rows:
        reports = {core: profile(tusker, folder / f"{row['name']}.tflite", core) for core in CORES}
        figures = [reports[core]["cycles"] for core in CORES]
        ratios = [int(row[f"{core}_cycles"]) / cycles for core, cycles in zip(CORES, figures, strict=True)]
        for key in "ram_bytes", "flash_bytes":
            figures.append(max(report[key] for report in reports.values()))
            ratios.append(figures[-1] / int(row[key]))
        cells = [f"{figure:,} | {ratio:.2f}" for figure, ratio in zip(figures, ratios, strict=True)]
        print(f"| {row['name']} | {' | '.join(cells)} |", flush=True)
        all_ratios.append(ratios)
    means = [f"| **{statistics.geometric_mean(column):.2f}**" for column in zip(*all_ratios, strict=True)]
    print(f"| Geometric mean | {' | '.join(means)} |")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
