"""The monthly report, the offline map, and who is within reach."""

import html
import random
import re
import time
from datetime import UTC, datetime

from servers import wait_for
from uplinks import alert, eui, status, tts

MARCH = int(datetime(2025, 3, 1, tzinfo=UTC).timestamp() * 1000)
HOUR, DAY = 3600000, 86400000


def rows_of(page):
    cells = (re.findall(r"<t[dh].*?>(.*?)</t", row) for row in re.findall(r"<tr>(.*?)</tr>", page))
    return [" | ".join(map(html.unescape, row)) for row in cells]


def queue(station, created, state="pending", address="A", kind="warning", incident=1):
    station.sql(
        "INSERT INTO outbox (channel, address, kind, urgency, text, incident, about, created, late_at,"
        " expires, state, parts) VALUES ('hook', ?1, ?2, 0, '', ?3, ?4, ?4, ?4, ?4, ?5, 2)",
        *(address, kind, incident, created, state),
    )


def test_the_monthly_report(make_station, hook, tmp_path):
    station = make_station(f"[station]\ntimezone = Asia/Kolkata\n{hook.section()}cost = 0.25\n")
    (tmp_path / "people.csv").write_text("name,channel,village\nA,hook,<b>Ford</b>\nB,hook,Hill\n")
    station.command("import", "contacts", tmp_path / "people.csv")
    station.sql("INSERT INTO nodes (eui, name, added) VALUES ('N', 'Mill', 0)")
    # The month begins at 18:30 UTC on the day before.
    for hour, outcome in [
        (-6, "cleared"),
        (-5, "cleared"),
        (16, "cleared"),
        (40, "false"),
        (31 * 24 - 5, "cleared"),
    ]:
        station.sql(
            "INSERT INTO visits (incident, eui, place, first_seen, last_seen, arrived, sightings, ended,"
            " outcome) VALUES (1, 'N', 'Mill', ?1, ?1, ?1, 1, ?1, ?2)",
            *(MARCH + hour * HOUR, outcome),
        )
    station.sql("INSERT INTO verdicts VALUES (4, 'cattle', 'R')")
    for address, state, seconds in [
        ("A", "sent", 4),
        ("A", "sent", 100),
        ("B", "sent", 200),
        ("B", "expired", 3600),
        ("B", "cancelled", 1),
    ]:
        queue(station, MARCH, address=address)
        station.sql(
            "UPDATE outbox SET state = ?, finished = about + ? WHERE state = 'pending'", state, 1000 * seconds
        )
    station.sql("UPDATE outbox SET delivered = finished WHERE id = 1")
    station.sql("DELETE FROM outbox")
    station.sql(
        "INSERT INTO runtime (ran, time, last_event, last_message, last_incident)"
        " VALUES (0, ?1, 0, 0, 0), (?2, ?1 + ?3, 0, 0, 0)",
        MARCH,
        9 * DAY,
        10 * DAY,
    )
    for since in (0, 2):
        station.sql(
            "INSERT INTO outages VALUES (?, ?, 'N', 'Mill is silent')", MARCH + since * DAY, MARCH + 3.1 * DAY
        )
    page = station.command("report", "2025-03").stdout
    assert [(name, value) for value, name in re.findall(r"<b>(.*?)</b>(.*?)</div>", page)] == [
        ("visits by elephants", "2"),
        ("false alarms", "1"),
        ("warnings", "4"),
        ("of them sent within two minutes", "50%"),
        ("of the time the station ran", "90%"),
        ("of the time nodes had no known fault", "90%"),
    ]
    assert {
        "Mill | 2 |  |  |  | 1 | 1 |  |  | ",
        "10 seconds | 1 | 25.0%",
        "5 minutes | 1 | 75.0%",
        "never sent | 1 | ",
        "<b>Ford</b> | 2 | 2 | 1 | 0",
        "Hill | 2 | 1 | 0 | 1",
        "Mill | 3 | 1 | 1 | 0 | 0",
        "Mill is silent | 01, 05:30 | 74.4",
        "hook | 3 | 6 | 1 | 1.50",
    } <= set(rows_of(page))
    assert "2025-03" in station.command("report", "March").stderr
    assert "No elephant was seen" in station.start().call("GET", "report/2024-12").body.decode()


def test_tallies_follow_the_outbox_through_any_changes(make_station):
    station, chance = make_station(), random.Random(1)
    station.command("password", typed="makes the database")
    states = ["pending", "sent", "failed", "expired", "cancelled"]
    for _ in range(12):
        queue(station, chance.randrange(HOUR), chance.choice(states), incident=chance.randrange(1, 3))
    for _ in range(60):
        change = (
            chance.choice(states),
            chance.choice([None, 1]),
            chance.randrange(HOUR),
            chance.randrange(1, 13),
        )
        station.sql(
            "UPDATE outbox SET state = ?, delivered = ?, finished = ? WHERE id = ? AND (state != ?1)", *change
        )
    assert station.sql(
        "SELECT incident, state, sum(messages), sum(delivered) FROM tallies GROUP BY 1, 2"
        " HAVING sum(messages)"
    ) == station.sql(
        "SELECT incident, state, count(*), count(delivered) FROM outbox"
        " WHERE state != 'pending' GROUP BY 1, 2"
    )
    assert station.count("tallies WHERE messages < 0") == 0


def test_the_offline_map(make_station, make_map):
    file = make_map()
    station = make_station(f"mbtiles = {file}").start()
    assert station.api("station")["map"] == {
        "min_zoom": 0,
        "max_zoom": 1,
        "credit": "<a href=x>Map makers</a>",
    }
    tile = station.call("GET", "tiles/1/1/0")
    assert tile.headers["Content-Type"] == "image/png" and tile.body.endswith(
        b"1 1 1"
    )  # its rows count from the south
    for path in ["2/0/0", "1/0/5", "99/0/0", "1/0", "a/b/c"]:
        assert station.call("GET", f"tiles/{path}").status == 404
    file.unlink()
    assert "unable to open" in station.api("station")["map"]["problem"]
    make_map(b"\x1f\x8b packed vectors")
    assert "vector tiles" in station.api("station")["map"]["problem"]


def test_only_a_node_that_is_known_to_watch_gives_reach(station):
    def unreached():
        return [contact["name"] for contact in station.api("reach")["unreached"]], station.api("overview")[
            "counts"
        ]["watching_nodes"]

    station.api(f"nodes/{eui(1)}", {"position": "26.6, 93.4"}, "PUT")
    for name, latitude in [("Near", 26.62), ("Far", 26.64)]:
        station.add_contact(name, latitude=latitude, longitude=93.4, village="Ford")
    assert unreached() == (["Near", "Far"], 0)
    station.hear(tts(1, status()))
    assert unreached() == (["Far"], 1)
    station.api(f"nodes/{eui(1)}/mute", {"minutes": 5})
    assert unreached() == (["Near", "Far"], 0)
    station.hear(tts(1, alert()))
    assert station.api("overview")["last_sighting"]["time"] > (time.time() - 600) * 1000
    station.api(f"nodes/{eui(1)}/mute", {"minutes": 0})
    station.hear(tts(1, status(faults=1)))
    assert unreached() == (["Near", "Far"], 0)
    assert station.api("reach")["villages"] == [
        {"name": "Ford", "people": 2, "unreached": 2, "latitude": 26.63, "longitude": 93.4}
    ]
    station.add_contact("Office", role="ranger")
    for query, names in [
        ("unreached=1", ["Far", "Near"]),
        ("search=RANGER", ["Office"]),
        ("search=ford&limit=1", ["Far"]),
    ]:
        assert [contact["name"] for contact in station.api(f"contacts?{query}")["contacts"]] == names


def test_a_mended_fault_stays_on_record_and_gateways_are_listed(station):
    station.hear(tts(1, status(faults=1)), tts(2, status()))
    wait_for(lambda: not station.healthy())
    station.sql("UPDATE problems SET since = since - 1000")
    station.hear(tts(1, status()))
    wait_for(station.healthy)
    assert station.sql("SELECT subject, until >= since FROM outages") == [(eui(1), 1)]
    gateways = station.api("gateways")["gateways"]
    assert [(gateway["nodes"], gateway["sole_nodes"], gateway["dead"]) for gateway in gateways] == [
        (2, 0, False)
    ] * 2
