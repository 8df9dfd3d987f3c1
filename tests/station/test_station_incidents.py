import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from servers import wait_for
from uplinks import alert, eui, receipt, status, tts

CAMERA, BATTERY = 1, 32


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
    station.add_contact("Office", role="ranger")
    station.add_contact("Workshop", role="maintainer")
    station.hear(*(tts(node, alert()) for node in (1, 1, 2, 1, 3)))
    assert [[node["name"] for node in incident["nodes"]] for incident in open_incidents(station)] == [
        ["N1", "N2", "N3"]
    ]
    wait_for(lambda: not open_incidents(station))
    assert told(station, hook) == ["warning", "update", "clear"]
    assert told(station, hook, "East") == ["warning", "clear"]
    assert told(station, hook, "Office") == ["warning", "update", "update", "clear"]
    assert told(station, hook, "Workshop") == []
    station.hear(tts(1, alert()), tts(4, alert()))
    assert len(open_incidents(station)) == 2 and told(station, hook)[3:] == ["warning"]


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


def test_a_node_without_a_place_warns_everyone_once(line, hook):
    station = line()
    station.add_contact("West's field", address="West", latitude=20, longitude=90)
    station.hear(tts(77, alert()))
    assert told(station, hook) == ["warning"]


def test_late_alerts_say_so_and_stale_ones_reach_only_rangers(line, hook):
    station = line()
    station.add_contact("Office", role="ranger")
    station.hear(tts(1, alert(age=5 * 3600)), tts(1, alert(age=5 * 3600 - 60)))
    assert told(station, hook) == [] and told(station, hook, "Office") == ["warning"]
    assert hook.requests[0].json["text"].startswith("LATE") and not open_incidents(station)
    station.hear(tts(1, alert(age=900)))
    station.settle()
    station.hear(tts(1, alert()))
    station.settle()
    assert [(r.json["kind"], r.json["late"]) for r in hook.requests if r.json["to"] == "West"] == [
        ("warning", True),
        ("warning", False),
    ]


def test_an_alert_of_unknown_age_is_marked_and_a_fast_clock_is_not_believed(line, hook):
    station = line()
    station.hear(tts(1, alert(restarted=True), when=time.time() + 7200))
    assert hook.got(1)[0].json["late"] and open_incidents(station)[0]["last_seen"] <= time.time() * 1000


def test_a_warning_that_waits_goes_late_and_then_not_at_all(line, hook):
    station = line("[alerts]\nlate = 2s\nstale = 60s\nask_timeout = 1s")
    hook.replies = [(503, {}, {"Retry-After": "2"})]
    station.hear(tts(1, alert()))
    assert [request.json["late"] for request in hook.got(2)] == [False, True]
    hook.usual = (503, {}, {"Retry-After": "5"})
    station.hear(tts(2, alert(age=57)))
    station.settle()
    assert station.api("messages")["messages"][0]["state"] == "expired" and len(hook.requests) == 3
    assert "1 not delivered by hook" in str(station.api("overview")["problems"])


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
    wait_for(lambda: told(station, hook) == ["warning", "clear"])
    assert told(station, hook, "Workshop") == ["link"]


def test_no_all_clear_from_a_blind_node_and_the_next_herd_is_news(line, hook):
    station = line("[alerts]\nquiet = 1s")
    station.hear(tts(1, status(faults=CAMERA)), tts(1, alert()))
    time.sleep(2.5)
    assert open_incidents(station)[0]["doubt"] == "N1 has a fault"
    station.hear(tts(1, alert()))
    assert told(station, hook) == ["warning", "warning"] and len(open_incidents(station)) == 1
    station.hear(tts(1, status()))
    wait_for(lambda: told(station, hook) == ["warning", "warning", "clear"])


def test_the_quiet_time_outlasts_a_nodes_hold_off(line):
    station = line()
    station.hear(tts(1, receipt(0, holdoff=7200)), tts(1, alert()))
    incident = open_incidents(station)[0]
    assert incident["quiet_at"] - incident["last_seen"] > 7200 * 1000


@pytest.mark.parametrize(
    "decision, villager_hears, ranger_hears",
    [
        ("acknowledge", ["warning"], ["ask"]),
        ("false", [], ["ask", "false_alarm"]),
        (None, ["warning"], ["ask"]),
    ],
)
def test_a_ranger_can_be_asked_first(line, hook, decision, villager_hears, ranger_hears):
    station = line(f"[alerts]\nask_timeout = {60 if decision else 2}s")
    station.add_contact("Office", role="ranger", ask_first=True)
    station.hear(tts(1, alert()))
    assert told(station, hook) == []
    if decision:
        station.api("incidents/1/" + decision, {})
    else:
        station.stop(kill=True)
        station.start()
        hook.got(2)
    assert told(station, hook) == villager_hears and told(station, hook, "Office") == ranger_hears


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


def test_maintainers_hear_of_each_trouble_once(line, hook):
    station = line("[alerts]\nquiet = 1s")
    station.add_contact("Workshop", role="maintainer")
    for millivolts, faults in [
        (3200, BATTERY),
        (3260, 0),
        (3200, BATTERY | CAMERA),
        (3180, BATTERY | CAMERA),
    ]:
        station.hear(tts(1, status(millivolts, faults)))
        station.settle()
    station.hear(tts(2, status(), when=time.time() - 3 * 86400))
    hook.got(3)
    station.stop()
    station.start()
    time.sleep(2)
    assert told(station, hook, "Workshop") == ["battery", "camera", "silent"] and told(station, hook) == []
    station.hear(tts(2, status()), tts(1, status(4000)), tts(1, status(3200, BATTERY)))
    assert told(station, hook, "Workshop")[3:] == ["battery"]
    assert not station.api(f"nodes/{eui(2)}")["node"]["silent"]


def test_a_held_back_repeat_does_not_revive_a_false_alarm(line, hook):
    station = line()
    station.hear(tts(1, alert(age=300)))
    station.settle()
    station.api("incidents/1/false", {})
    station.hear(tts(1, alert(age=200, sightings=2)))
    assert told(station, hook) == ["warning", "false_alarm"] and not open_incidents(station)
