"""A real frame goes through training, compiling, a node, Mosquitto and the station."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "station"))
from servers import Broker, StandIn, Station, find_tool, wait_for

TUSKER = Path(os.environ["TUSKER_BUILD"]) / "tusker"
SHIPPED_MODEL = Path(__file__).parents[2] / "models/elephant.tflite"
FRAMES_PER_CLASS = 400


def tusker(*arguments):
    return json.loads(subprocess.check_output([TUSKER, *map(str, arguments), "--json"]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Training pictures in train/CLASS, one other frame in field-CLASS/CLASS, and a model."""
    archive = Path(os.environ["TUSKER_SHARED"]) / "data/thermal/train.tar.gz"
    if not archive.exists():
        pytest.skip(f"{archive} is not there")
    if not find_tool("mosquitto"):
        pytest.skip("mosquitto is not installed")
    folder = tmp_path_factory.mktemp("whole_way")
    with tarfile.open(archive) as tar:
        frames = {m.name: tar.extractfile(m).read() for m in tar if m.name.endswith(".png")}
    for label in "elephant", "human":
        names = sorted(name for name in frames if Path(name).parent.name == label)
        names = names[:: len(names) // FRAMES_PER_CLASS]
        for number, name in enumerate(names):
            place = folder / ("train" if number % 20 else "unseen") / label
            place.mkdir(parents=True, exist_ok=True)
            (place / Path(name).name).write_bytes(frames[name])
    # A node also looks when nothing has come, so the model must know an empty view.
    subprocess.check_call([TUSKER, "data", "--render", str(4 * FRAMES_PER_CLASS), "-o", folder / "scenes"])
    (folder / "scenes/empty").rename(folder / "train/empty")
    options = ["--arch", "338b", "--epochs", 12, "--rate", 0.003, "--split", "random", "--threads", 1]
    tusker("train", *options, "--target", "none", "--data", folder / "train", "-o", folder / "run")
    # Many frames show only a sliver of their subject. Both models must find the chosen one clear.
    for label in "elephant", "human":
        models = SHIPPED_MODEL, folder / "run/model.tflite"
        pairs = zip(*(tusker("run", model, folder / "unseen" / label) for model in models))
        clearest = Path(max(pairs, key=lambda pair: min(v["scores"][label] for v in pair))[0]["file"])
        os.renames(clearest, folder / f"field-{label}" / label / clearest.name)
    return folder


@pytest.mark.parametrize("label, warnings", [("elephant", 1), ("human", 0)])
def test_only_an_elephant_raises_an_alert(folder, tmp_path, label, warnings):
    model, frames = folder / "run/model.tflite", folder / f"field-{label}"
    compiled = tusker("profile", model, "--target", "cortex-m4", frames)
    assert [frame["label"] for frame in compiled["frames"]] == [label]

    broker, phone = Broker(tmp_path).start(), StandIn()
    station = Station(tmp_path / "station", broker.section("tts") + phone.section())
    try:
        wait_for(station.start().healthy)
        station.add_contact("Village")
        sent = tmp_path / "uplinks.jsonl"
        sinks = ["--mqtt", f"127.0.0.1:{broker.port}", "--uplinks", sent]
        tusker("simulate", model, "--nodes", 1, "--frames", frames, *sinks)
        uplinks = len(sent.read_text().splitlines())
        assert uplinks > 0
        wait_for(lambda: station.count("events") == uplinks)
        station.settle()
        assert [request.json["kind"] for request in phone.requests] == ["warning"] * warnings
    finally:
        station.stop(), broker.stop(), phone.stop()
