"""Pictures, verdicts, the data set that they make, and remedies for false alarms."""

import base64
import io
import random
import zipfile

import pytest
from uplinks import eui, picture, tts, visit_alert

CODE = random.Random(1).randbytes(188)


def see(station, node, key, code=CODE, **more):
    station.hear(
        tts(node, visit_alert(key, **more)), *(tts(node, packet) for packet in picture(key, code) if code)
    )
    return station.api("visits?limit=1")["visits"][0]["id"]


def test_a_picture_is_the_unbroken_beginning_of_its_packets(station):
    packets = picture(300, CODE, boxes=[(10, 5, 40, 50)])
    station.hear(
        tts(1, visit_alert(300)),
        tts(2, visit_alert(300)),
        tts(1, packets[1]),
        tts(1, picture(301, bytes(40))[0]),
    )
    assert station.call("GET", "visits/1/picture").status == 404
    seen = []
    for number, size in [(0, 96), (3, 96), (0, 96), (2, 192)]:
        station.hear(tts(1, packets[number]))
        seen.append(station.api("visits/1/picture"))
        assert (seen[-1]["bytes"], seen[-1]["boxes"]) == (size, [{"x0": 10, "y0": 5, "x1": 40, "y1": 50}])
    assert base64.b64decode(seen[0]["png"]).startswith(b"\x89PNG") and seen[0]["png"] != seen[-1]["png"]
    assert station.call("GET", "visits/2/picture").status == 404


def test_a_verdict_acts_on_one_sighting_and_can_be_changed(station, hook):
    for node, village in [(1, "West"), (2, "East")]:
        place = {"latitude": 26.6, "longitude": 93.4 + node / 100}
        station.api(f"nodes/{eui(node)}", place, "PUT")
        station.add_contact(village, radius_km=0.3, **place)
    see(station, 1, 1), see(station, 2, 1)
    station.settle()
    assert station.call("POST", "incidents/1/false").status == 409
    assert station.call("POST", "visits/1/verdict", {"verdict": "tiger"}).status == 400
    for verdict, kind in [("cattle", "false_alarm"), ("elephant", "warning")]:
        before = len(hook.requests)
        station.api("visits/1/verdict", {"verdict": verdict})
        station.settle()
        assert [(r.json["to"], r.json["kind"]) for r in hook.requests[before:]] == [("West", kind)]
    station.api("incidents/1/false", {"eui": eui(1)})
    visits = station.api("incidents/1")["incident"]["visits"]
    assert [(visit["outcome"], visit["verdict"]) for visit in visits] == [("false", None), (None, None)]


def test_verdicts_become_a_data_set_and_label_full_frames(station, tmp_path):
    for node, verdict in enumerate(["elephant", "cattle", "person", "nothing", None], 1):
        visit = see(station, node, 9)
        if verdict:
            station.api(f"visits/{visit}/verdict", {"verdict": verdict})
    station.api(f"visits/{see(station, 6, 9, CODE[:40])}/verdict", {"verdict": "elephant"})  # a mere outline
    names = [
        f"{kind}/{eui(n)}-{n}.png" for n, kind in enumerate(["elephant", "livestock", "human", "empty"], 1)
    ]
    with zipfile.ZipFile(io.BytesIO(station.call("GET", "verdicts").body)) as archive:
        assert archive.namelist() == names
        png = archive.read(names[0])
    assert png == base64.b64decode(station.api("visits/1/picture")["png"])

    frames, data = tmp_path / "frames", tmp_path / "data"
    frames.mkdir()
    (frames / "a.png").write_bytes(png + b"full")
    rows = [f"a.png,{eui(node)},{key}" for node, key in [(2, 9), (6, 9), (5, 9), (1, 8), (1, "")]]
    (frames / "frames.csv").write_text("\n".join(["file,eui,sequence", *rows]))

    def export(*options):
        result = station.command("export", "verdicts", "-o", data, *options)
        return result.stdout, {str(path.relative_to(data)) for path in data.glob("*/*")}

    assert export()[1] == set(names)
    said, files = export("--frames", frames)
    full = {f"livestock/{eui(2)}-2-frame.png", f"elephant/{eui(6)}-6-frame.png"}
    assert files == set(names) - {names[1]} | full and "want of a verdict: 3" in said
    station.api("visits/2/verdict", {"verdict": "person"})
    assert export()[1] == {name.replace("livestock", "human") for name in files}
    assert (data / f"human/{eui(2)}-2-frame.png").read_bytes() == png + b"full"


@pytest.mark.parametrize(
    "elephants, wrong, words, settings",
    [
        ([], [("cattle", 200)] * 2, None, None),
        ([], [("cattle", 200)] * 3, "Most are cattle", None),
        ([], [("person", 200)] * 2 + [("nothing", 200)], "footpath", None),
        ([240] * 10, [("cattle", 170)] * 3, "threshold", {"threshold_permille": 670}),
        ([240] * 10 + [160], [("cattle", 170)] * 3, "Most are cattle", None),
    ],
)
def test_remedies(station, elephants, wrong, words, settings):
    cases = [("elephant", confidence) for confidence in elephants] + wrong
    for key, (verdict, confidence) in enumerate(cases):
        visit = see(station, 1, key, b"", confidence=confidence, age=7200 * (len(cases) - key))
        station.api(f"visits/{visit}/verdict", {"verdict": verdict})
    node = station.api(f"nodes/{eui(1)}")
    assert node["verdicts"]["false"] == station.api("nodes")["nodes"][0]["false_alarms"] == len(wrong)
    assert (
        words in node["remedy"]["text"] and node["remedy"]["settings"] == settings
        if words
        else not node["remedy"]
    )
