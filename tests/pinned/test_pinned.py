"""Costs may not grow, nor accuracy fall, unless the commit records the new figure; see figures.py."""

import figures
import pytest

ALLOWED_GROWTH = 1.02


def beside_the_record(measure, scratch):
    recorded = {row["name"]: row for row in figures.read_table(figures.HERE / f"{measure.__name__}.tsv")}
    pairs = [(row, recorded[row["name"]]) for row in measure(scratch)]
    assert pairs
    return pairs


def need_shared():
    if not figures.SHARED.is_dir():
        pytest.skip(f"{figures.SHARED} is not there")


@pytest.mark.parametrize("measure", [figures.compiler, figures.firmware])
def test_costs_have_not_grown(measure, tmp_path):
    grown = [
        f"{row['name']}: {key} {old[key]} -> {row[key]}"
        for row, old in beside_the_record(measure, tmp_path)
        for key in row.keys() & {"cycles", "ram_bytes", "flash_bytes"}
        if row[key] > ALLOWED_GROWTH * int(old[key])
    ]
    assert not grown


def test_training_takes_the_same_steps(tmp_path):
    for row, old in beside_the_record(figures.losses, tmp_path):
        for key in row.keys() - {"name"}:  # vector widths round sums differently
            assert float(row[key]) == pytest.approx(float(old[key]), abs=0.005), (row["name"], key)


def test_accuracy_has_not_fallen(tmp_path):
    need_shared()
    for row, old in beside_the_record(figures.accuracy, tmp_path):
        for key in row.keys() - {"name"}:
            assert float(row[key]) >= float(old[key]), (row["name"], key)
