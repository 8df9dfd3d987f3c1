"""The models see elephants with a fire, a dead pixel or a cold sky in view, and few in other animals."""

import csv
import json
import re
import sys
import tarfile

import figures
import pytest

SHIPPED = figures.SOURCE / "models/elephant.tflite"
HELD_OUT = figures.SOURCE / "models/elephant-held-out.tflite"  # it has not seen the test set

pytestmark = pytest.mark.skipif(not figures.SHARED.is_dir(), reason=f"{figures.SHARED} is not there")


def unpack(name, folder):
    with tarfile.open(figures.SHARED / f"data/thermal/{name}.tar.gz") as archive:
        archive.extractall(folder)
    return folder / name


def test_one_hot_or_cold_patch_hides_no_elephant():
    pictures = [figures.SHARED / f"cases/pictures/{name}.png" for name in ["clean", "fire", "dead-pixel"]]
    rows = csv.DictReader(figures.tusker("run", SHIPPED, *pictures, "--csv").splitlines())
    assert [row["label"] for row in rows] == ["elephant"] * 3


def test_field_changes_cost_little(tmp_path):
    command = [sys.executable, figures.SHARED / "tools/check-field", figures.BUILD / "tusker", HELD_OUT]
    output = figures.run(*command, unpack("test", tmp_path))
    found = re.search(r"^nothing +ok +found +([\d.]+)%", output, re.M)
    assert found
    assert float(found[1]) >= 93, output


@pytest.mark.parametrize("model", [SHIPPED, HELD_OUT])
def test_few_unseen_animals_are_called_elephant(model, tmp_path):
    result = json.loads(figures.tusker("eval", model, unpack("animals", tmp_path), "--json"))
    animals = result["confusion"][2]
    assert animals[0] <= 0.1 * sum(animals)
