import base64
import csv
import io
import json
import sqlite3
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import PROGRAM, SOURCE, wait_for
from uplinks import alert, chirpstack, eui, receipt, status, tts

SMS = "[channel sms]\ntype = twilio\nurl = http://127.0.0.1:1\nuser = a\ntoken = b\nfrom = c\n"
HEADER = "name,role,channel,address,latitude,longitude,radius_km\n"


def upload(station, what, text):
    return station.call("POST", f"import/{what}", text.encode(), Content_Type="text/csv")


def counts(answer):
    return answer.json["added"], answer.json["updated"], answer.json["removed"]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_spreadsheet_forms_give_the_same_contacts(make_station):
    station = make_station(SMS).start()
    assert (
        upload(station, "contacts", HEADER + "Åsa,ranger,sms,+915550001234,-26.5,93.25,1.5").json["added"]
        == 1
    )
    clean = station.api("contacts")
    messy = "\ufeffNorth list\r\n\r\nRadius;NAME;Lat;Long;Role;Channel;Phone\r\n"
    messy += "1,5 km;Åsa;26,5° S;93,25;Ranger;SMS;+91 55500 01234\r\n;;;\r\n"
    assert counts(upload(station, "contacts", messy)) == (0, 1, 0)
    assert station.api("contacts") == clean
    in_metres = HEADER.replace("radius_km", "Radius (m)") + "B,,log,,26,93,400"
    assert "may mean radius_km" in upload(station, "contacts", in_metres).json["error"]


@pytest.mark.parametrize(
    "row, cause",
    [
        ("B,chief,log,,,,", 'role "chief"'),
        ("B,,post,,,,", "no [channel post]"),
        ("B,,sms,9.15550E+11,,,", "spreadsheet has rounded"),
        ("B,,sms,5550001234,,,", "country code"),
        ("B,,log,,93.4,26.6,1", 'latitude "93.4"'),
        ("B,,log,,26.6,,", 'longitude ""'),
        ("B,,log,,,,2", "radius needs"),
        ("B,,log,,26.6,93.4,1500", "kilometres"),
        ("A,,log,,,,", "repeats line 2"),
    ],
)
def test_one_bad_row_stops_an_import(make_station, tmp_path, row, cause):
    station, file = make_station(SMS), tmp_path / "contacts.csv"
    file.write_text(HEADER + "A,,log,,,,\n" + row)
    result = station.command("import", "contacts", file)
    assert result.returncode == 1 and "contacts.csv: line 3" in result.stderr and cause in result.stderr
    assert station.count("contacts") == 0


def test_replacing_contacts(station):
    upload(station, "contacts", "name,channel\nA,log\nB,log")
    assert upload(station, "contacts?replace=1", "name,channel\n").status == 400
    assert counts(upload(station, "contacts?replace=1", "name,channel\nB,log\nC,log")) == (1, 1, 1)
    assert upload(station, "contacts", "x" * (3 << 20)).status == 413
    assert [contact["name"] for contact in station.api("contacts")["contacts"]] == ["B", "C"]


def test_odd_names_stay_text_in_exports_and_come_back(station, make_station, hook, tmp_path):
    names = ["<script>", "=1+1", "'; DROP", '@"a",b']
    station.add_contact("+cmd", "hook", latitude=-1.5, longitude=36.5)
    for node, name in enumerate(names):
        message = chirpstack(node, alert())
        message["deviceInfo"]["deviceName"] = name
        station.hear(message)
    assert sorted(request.json["node"] for request in hook.got(4)) == sorted(names)
    guarded = ["<script>", "'=1+1", "'; DROP", '\'@"a",b']
    for table, column in [("events", "node"), ("incidents", "nodes"), ("nodes", "name")]:
        assert [
            row[column] for row in rows_of(station.call("GET", f"export/{table}").body.decode())
        ] == guarded
    other = make_station(hook.section())
    for table in ("nodes", "contacts"):
        assert station.command("export", table, "-o", tmp_path / "t.csv").returncode == 0
        assert other.command("import", table, tmp_path / "t.csv").returncode == 0
    assert [name for (name,) in other.sql("SELECT name FROM nodes")] == names
    assert other.start().api("contacts") == station.api("contacts")


def test_backup_and_export_while_uplinks_arrive(station, make_station, tmp_path):
    station.hear(*(tts(1, status()) for _ in range(520)))
    with ThreadPoolExecutor() as pool:
        load = pool.submit(station.hear, *(tts(2, status()) for _ in range(100)))
        assert station.command("backup", tmp_path / "copy.db").returncode == 0
        load.result()
    copy = make_station(database=tmp_path / "copy.db").start()
    assert copy.sql("PRAGMA integrity_check") == [("ok",)] and copy.count("events") >= 520
    for text in (
        station.command("export", "events", "--days", 1).stdout,
        station.call("GET", "export/events").body.decode(),
    ):
        assert [(int(row["id"]), row["battery_mv"]) for row in rows_of(text)] == [
            (i + 1, "3700") for i in range(620)
        ]
    for path in (station.db, f"{station.db}-wal", f"{station.db}-shm"):
        for arguments in [("backup", path), ("export", "nodes", "-o", path)]:
            assert "would overwrite" in station.command(*arguments).stderr


def test_an_export_spares_the_files_that_the_configuration_names(make_station, tmp_path):
    authority = tmp_path / "authority.pem"
    authority.write_text("precious")
    station = make_station(f"[heartbeat]\nurl = http://127.0.0.1:1\nca_file = {authority}\n")
    assert "would overwrite" in station.command("export", "nodes", "-o", authority).stderr
    assert authority.read_text() == "precious"


def test_databases_that_it_must_not_touch(station, make_station, tmp_path):
    assert "another tusker-station" in station.command("--listen", "127.0.0.1:0").stderr
    station.sql("PRAGMA user_version = 99")
    assert "newer" in station.command("export", "nodes").stderr
    with sqlite3.connect(tmp_path / "other.db") as db:
        db.execute("CREATE TABLE birds (name)")
    assert (
        "another program"
        in make_station(database=tmp_path / "other.db").command("--listen", "127.0.0.1:0").stderr
    )
    assert "No such file" in make_station().command("export", "nodes").stderr


@pytest.mark.parametrize(
    "server, wrap, topic",
    [
        ("tts", tts, "v3/herd@ttn/devices/fence-1/down/replace"),
        ("chirpstack", chirpstack, f"application/a4d2e810/device/{eui(1).lower()}/command/down"),
    ],
)
def test_settings_go_out_and_show_when_they_took_effect(make_station, broker, connect, server, wrap, topic):
    station, client = make_station(broker.section(server) + "user = herd@ttn").start(), connect(broker, topic)
    node = f"nodes/{eui(1)}"
    station.hear(wrap(1, status()))
    assert "from 30 to 21600" in station.call("POST", node + "/settings", {"holdoff_s": 5}).json["error"]
    station.api(node + "/settings", {"holdoff_s": 900})
    body = json.loads(wait_for(lambda: client.inbox)[0].payload)
    payload = base64.b64encode(struct.pack(">BBBHBHH", 0x18, 1, 4, 0, 0, 900, 0)).decode()
    assert body in [
        {"downlinks": [{"f_port": 42, "frm_payload": payload, "priority": "NORMAL"}]},
        {"devEui": eui(1).lower(), "confirmed": False, "fPort": 42, "data": payload},
    ]
    wait_for(lambda: station.api(node)["downlinks"][0]["state"] == "sent")
    station.hear(wrap(1, receipt(1, holdoff=900)))
    answer = station.api(node)
    assert (answer["downlinks"][0]["state"], answer["node"]["holdoff_s"]) == ("applied", 900)


def test_settings_without_a_broker(make_station, hook, station):
    station.hear(tts(1, status()))
    assert "[mqtt] or [downlink]" in station.call("POST", f"nodes/{eui(1)}/settings").json["error"]
    station = make_station(f"[downlink]\nurl = {hook.url}/webhooks/h\ntoken = key").start()
    station.hear(tts(1, status()))
    station.api(f"nodes/{eui(1)}/settings", {"frames": 3})
    request = hook.got(1)[0]
    assert (request.path, request.headers["Authorization"]) == (
        "/webhooks/h/devices/fence-1/down/replace",
        "Bearer key",
    )


def test_the_demos_files_load(make_station):
    demo = SOURCE / "examples/demo"
    station = make_station((demo / "station.conf").read_text())
    for table, count in [("nodes", 6), ("contacts", 4)]:
        assert (
            json.loads(station.command("import", table, demo / f"{table}.csv", "--json").stdout)["added"]
            == count
        )


def test_commands_find_the_same_database_from_any_folder(make_station, tmp_path):
    station = make_station()
    subprocess.run(
        [PROGRAM, "password", "-c", station.config], input=b"long enough", cwd=tmp_path, check=True
    )
    assert (station.config.parent / "tusker-station.db").exists()
