"""The shipped model still sees elephants with a fire, a dead pixel or a cold sky in view."""

import csv
import re
import subprocess
import sys
import tarfile

import figures
import pytest

MODEL = figures.SOURCE / "models/elephant.tflite"
MUST_HOLD = ["fire", "lamp or exhaust", "dead pixel", "cold sky"]
LEAST_FOUND = {"nothing": 90.0, "twice as far": 71.6}

pytestmark = pytest.mark.skipif(not figures.SHARED.is_dir(), reason=f"{figures.SHARED} is not there")


def test_one_hot_or_cold_patch_hides_no_elephant():
    pictures = [figures.SHARED / f"cases/pictures/{name}.png" for name in ["clean", "fire", "dead-pixel"]]
    rows = csv.DictReader(figures.tusker("run", MODEL, *pictures, "--csv").splitlines())
    assert [row["label"] for row in rows] == ["elephant"] * 3


def test_field_changes_cost_little(tmp_path):
    with tarfile.open(figures.SHARED / "data/thermal/test.tar.gz") as archive:
        archive.extractall(tmp_path)
    command = [sys.executable, figures.SHARED / "tools/check-field", figures.BUILD / "tusker", MODEL]
    output = subprocess.run([*command, tmp_path / "test"], capture_output=True, text=True, check=False).stdout
    rows = {row[0]: row[1:] for row in re.findall(r"^(.+?) +(ok|SHORT) +found +([\d.]+)%", output, re.M)}
    assert all(rows[name][0] == "ok" for name in MUST_HOLD), output
    assert all(float(rows[name][1]) >= least for name, least in LEAST_FOUND.items()), output
