import base64
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import PROGRAM, SECRET, fetch, wait_for
from uplinks import alert, chirpstack, eui, status, topic_of, tts


def kinds(station):
    return [event["kind"] for event in reversed(station.api("events")["events"])]


def test_runs_without_a_configuration_file(tmp_path):
    with subprocess.Popen(
        [PROGRAM, "--db", tmp_path / "a.db", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE
    ) as run:
        try:
            port = int(run.stdout.readline().split(b":")[-1].strip(b"/\n"))
            assert fetch(port, "GET", "/healthz").json == {"status": "ok"}
            assert fetch(port, "POST", "/webhook", tts(1, alert())).status == 403
            assert "Nobody will be warned" in str(fetch(port, "GET", "/api/overview").json["problems"])
        finally:
            run.terminate()
    assert run.returncode == 0
    assert (tmp_path / "a.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("wrap, rssi, snr", [(tts, -91, 0), (chirpstack, -101, 6.5)])
def test_a_status_makes_a_node(station, wrap, rssi, snr):
    station.hear(wrap(1, status(3640), counter=0))
    node = station.api(f"nodes/{eui(1)}")["node"]
    assert (node["name"], node["battery_mv"], node["rssi"], node["snr"]) == ("fence-1", 3640, rssi, snr)
    assert (node["temperature_c"], node["model"], node["faults"]) == (24, 0xBEEF, [])


def test_repeated_deliveries_count_once_and_restarted_counters_again(station):
    first, second, other = tts(1, status(), 5), tts(1, status(), 6), chirpstack(2, status(), 5)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(station.hear, [first, second, other] * 6))
    assert len(kinds(station)) == 3
    station.hear(tts(1, status(), 5, session="bmV3"), chirpstack(2, status(), 5))
    station.hear(tts(3, status(), 0, session=""), tts(3, status(), 0, session="", when=time.time() + 1))
    assert len(kinds(station)) == 7


def test_a_repeated_alert_is_one_sighting_but_a_wiped_node_is_heard(station):
    station.hear(tts(1, alert(7, age=3000)), tts(1, alert(7, age=3010)), tts(1, alert(7)))
    assert kinds(station) == ["alert", "repeat", "alert"]


def test_a_visit_counts_its_running_total_once(station):
    station.hear(*(tts(1, alert(sightings=total)) for total in (1, 4, 6, 1)))
    assert sum(hour["sightings"] for hour in station.api("activity")["hours"]) == 7


def test_other_traffic_is_ordinary(station):
    join = tts(1, b"")
    join["join_accept"] = {"session_key_id": "bmV3"}
    del join["uplink_message"]
    station.hear(tts(1, status()), tts(1, b"", port=0), join, tts(9, alert(), port=2))
    event = {key: chirpstack(1, b"")[key] for key in ("deduplicationId", "time", "deviceInfo", "devAddr")}
    assert station.post(event, "?event=join").status == 200
    assert station.post(event | {"margin": 7}, "?event=status").status == 200
    assert kinds(station) == ["status", "other", "join", "other", "join"]
    assert [node["eui"] for node in station.api("nodes")["nodes"]] == [eui(1)]
    assert station.api("incidents")["incidents"] == []


def test_what_cannot_be_decoded_is_kept(station):
    station.hear(tts(1, b"\x21\x00"))
    bad_count, bad_payload = tts(1, alert(), counter=-1), chirpstack(1, alert()) | {"data": "%%"}
    for body in [
        b"\x0a\xff\x00proto",
        b"",
        b"[" * 60000,
        b'{"a":' * 9000,
        b"[1]",
        bad_count,
        bad_payload,
        b"[1]",
    ]:
        assert station.post(body).status == 400
    assert station.post(b" " * 70000).status == 413
    kept = station.api("undecoded")["events"][::-1]
    assert len(kept) == 8
    assert (kept[0]["problem"], kept[0]["payload"]) == ("unknown format version", "2100")
    assert kept[1]["raw"] == r"\x0a\xff\x00proto" and "Protobuf" in kept[1]["problem"]
    assert "nested too deeply" in kept[3]["problem"] and "f_cnt" in kept[6]["problem"]
    assert station.healthy() and station.api("incidents")["incidents"] == []


def test_a_garbled_name_does_not_stop_a_warning(station, hook):
    station.add_contact("Village")
    station.hear(json.dumps(chirpstack(1, alert())).encode().replace(b"fence", b"\xff\xfe"))
    assert hook.got(1)[0].json["node"] == eui(1)


def test_the_webhook_needs_its_secret(station):
    basic = "Basic " + base64.b64encode(f"tts:{SECRET}".encode()).decode()
    for header, expected in [("", 401), ("Bearer ", 401), (f"Bearer {SECRET}x", 401), (basic, 200)]:
        assert (
            fetch(station.port, "POST", "/webhook/up", tts(1, status()), {"Authorization": header}).status
            == expected
        )
    assert len(kinds(station)) == 1


def test_a_nodes_events_come_in_pages(station):
    station.hear(*(tts(1 + i % 2, status(), counter=i) for i in range(10)))
    first = station.api(f"nodes/{eui(1)}/events?limit=3")["events"]
    rest = station.api(f"nodes/{eui(1)}/events?before={first[-1]['id']}")["events"]
    assert [event["counter"] for event in first + rest] == [8, 6, 4, 2, 0]


@pytest.mark.parametrize("server, wrap", [("tts", tts), ("chirpstack", chirpstack)])
def test_the_broker_keeps_messages_while_the_station_is_away(make_station, broker, connect, server, wrap):
    station, client = make_station(broker.section(server)).start(), connect(broker)
    station.add_contact("Office", "log")
    wait_for(station.healthy)
    client.uplink(wrap(1, status()), qos=0)
    wait_for(lambda: kinds(station))
    station.stop()
    for junk in [b"x" * 300000, b"[" * 60000, b""]:
        client.publish(topic_of(wrap(1, b"")), junk, 1)
    client.uplink(wrap(1, alert()))
    station.start()
    wait_for(lambda: kinds(station) == ["status", "undecoded", "undecoded", "undecoded", "alert"])
    broker.stop()
    wait_for(lambda: not station.healthy())
    broker.start()
    wait_for(station.healthy)
    connect(broker).uplink(wrap(2, status()))
    wait_for(lambda: len(kinds(station)) == 6)


def test_mqtt_with_tls_and_a_login(make_station, make_broker, connect, certificate, tmp_path):
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "herd@ttn", "the-api-key"], check=True)
    broker = make_broker(f"password_file {logins}\ncertfile {certificate[0]}\nkeyfile {certificate[1]}")
    section = broker.section("tts").replace("mqtt://", "mqtts://") + "user = herd@ttn\n"
    trust = f"ca_file = {certificate[0]}\n"
    good = make_station(
        f"{section}{trust}password = the-api-key\n[channel sirens]\ntype = mqtt\n"
        f"url = mqtts://127.0.0.1:{broker.port}\n{trust}user = herd@ttn\npassword = the-api-key"
    ).start()
    wrong = make_station(f"{section}{trust}password = not-the-key").start()
    wary = make_station(f"{section}password = the-api-key").start()
    good.add_contact("Siren", "sirens", address="sirens/north")
    client = connect(
        broker,
        "sirens/#",
        lambda c: (c.tls_set(str(certificate[0])), c.username_pw_set("herd@ttn", "the-api-key")),
    )
    wait_for(good.healthy)
    for _ in range(30):
        client.uplink(tts(1, alert()))
    wait_for(lambda: len(kinds(good)) == 30 and client.inbox)
    assert json.loads(client.inbox[0].payload)["kind"] == "warning"
    wait_for(lambda: "not authorised" in wrong.log.read_text())
    wait_for(lambda: "MQTT broker" in wary.log.read_text())
    assert not wrong.healthy() and not wary.healthy() and "the-key" not in wrong.log.read_text()
