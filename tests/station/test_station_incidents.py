import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from servers import wait_for
from uplinks import alert, eui, receipt, status, tts


@pytest.fixture
def line(make_station, hook):
    """Nodes 1 to 3 stand a kilometre apart, and node 4 far away. West lives 1 km south of node 1."""

    def make(config=""):
        station = make_station(hook.section() + config).start()
        for node, longitude in enumerate([93.40, 93.41, 93.42, 94.0], 1):
            station.api(
                f"nodes/{eui(node)}", {"name": f"N{node}", "latitude": 26.6, "longitude": longitude}, "PUT"
            )
        station.add_contact("West", latitude=26.591, longitude=93.40, radius_km=1.5)
        return station

    return make


def told(station, hook, name="West"):
    station.settle()
    return [request.json["kind"] for request in hook.requests if request.json["to"] == name]


def open_incidents(station):
    return station.api("overview")["incidents"]


def test_one_herd_is_one_incident(line, hook):
    station = line("[alerts]\nquiet = 3s")
    station.add_contact("East", latitude=26.6, longitude=93.425, radius_km=1)
    station.add_contact("Workshop", role="maintainer")
    station.hear(*(tts(node, alert()) for node in (1, 2, 3)))
    assert [[node["name"] for node in incident["nodes"]] for incident in open_incidents(station)] == [
        ["N1", "N2", "N3"]
    ]
    wait_for(
        lambda: station.hear(*(tts(node, status()) for node in (1, 2, 3))) or not open_incidents(station),
        step=0.5,
    )
    assert told(station, hook) == ["warning", "update", "clear"]
    assert told(station, hook, "East") == ["warning", "clear"]
    assert told(station, hook, "Workshop") == []


def test_texts_use_the_contacts_language_place_and_local_time(line, hook):
    station = line("[station]\ntimezone = Asia/Kolkata\n[text hi]\nwarning = {name}: हाथी; {place} #{time}")
    station.add_contact("{node}", language="HI", latitude=26.6, longitude=93.42)
    when = time.time() - 100
    station.hear(tts(1, alert(age=60), when=when))
    clock = datetime.fromtimestamp(when - 60, ZoneInfo("Asia/Kolkata")).strftime("%H:%M")
    assert {request.json["text"] for request in hook.got(2)} == {
        f"ELEPHANT seen at N1 (1.0 km north of you) at {clock}. Keep away and stay indoors.",
        f"{{node}}: हाथी; N1 (2.0 km west of you) #{clock}",
    }


def test_no_all_clear_while_the_broker_is_away(line, hook, broker):
    station = line(broker.section() + "[alerts]\nquiet = 1s\nlate = 2s")
    station.add_contact("Workshop", role="maintainer")
    wait_for(station.healthy)
    broker.stop()
    station.hear(tts(1, alert()))
    hook.got(2)
    time.sleep(1)
    assert told(station, hook) == ["warning"] and "broker" in station.api("overview")["link_doubt"]
    broker.start()
    wait_for(lambda: station.hear(tts(1, status())) or told(station, hook) == ["warning", "clear"], step=0.5)
    assert told(station, hook, "Workshop") == ["link"]


def test_the_quiet_time_outlasts_a_nodes_hold_off(line):
    station = line()
    station.hear(tts(1, receipt(0, holdoff=7200)), tts(1, alert()))
    incident = open_incidents(station)[0]
    assert incident["quiet_at"] - incident["last_seen"] > 7200 * 1000


def test_false_incidents_are_told_and_counted(line, hook):
    station = line()
    for incident in (1, 2):
        station.hear(tts(1, alert()))
        station.settle()
        station.api(f"incidents/{incident}/false", {})
        station.settle()
    assert told(station, hook) == ["warning", "false_alarm"] * 2
    activity = station.api("activity?nights=7")
    assert [(row["node"], row["incidents"]) for row in activity["false_incidents"]] == [("N1", 2)]
    assert len(activity["nights"]) == 7 and activity["nights"][-1] == {
        "night": activity["false_incidents"][0]["night"],
        "sightings": 2,
        "incidents": 2,
        "false_incidents": 2,
    }
    assert station.call("POST", "incidents/9/false").status == 404


def test_a_muted_node_is_stored_and_warns_again_afterwards(line, hook):
    station = line()
    station.api(f"nodes/{eui(1)}/mute", {"minutes": 0.03})
    station.hear(tts(1, alert()))
    assert told(station, hook) == [] and station.api("events")["events"][0]["kind"] == "alert"
    wait_for(lambda: not station.api(f"nodes/{eui(1)}")["node"]["muted_until"])
    station.hear(tts(1, alert()))
    assert told(station, hook) == ["warning"]
