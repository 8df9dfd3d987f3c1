import base64
import email
import email.policy
import json
import socketserver
import threading
import time
from urllib.parse import parse_qs

import pytest
from servers import free_port, wait_for
from uplinks import alert, eui, tts

NAME = 'गाँव & <b>"x" $(id);\\'
TOKEN = "123:the-service-token"


@pytest.fixture
def warn(make_station, hook):
    """Warns one contact through a channel."""

    def run(kind, address, settings="", section=None):
        station = make_station(
            (section or hook.section("out", kind) + f"token = {TOKEN}\n") + settings
        ).start()
        station.api(f"nodes/{eui(1)}", {"name": NAME, "latitude": 26.71, "longitude": 92.79}, "PUT")
        station.add_contact("Someone", "out", address=address)
        station.hear(tts(1, alert()))
        return station

    return run


def outcome(station):
    station.settle()
    message = station.api("messages")["messages"][0]
    assert TOKEN not in station.log.read_text() + str(message) + str(station.api("station"))
    return message["state"], message["attempts"]


def test_twilio(warn, hook):
    hook.replies = [(429, {"code": 20429}, {}), (400, {"code": 21611}, {})]
    hook.usual = (201, {"sid": "SM1", "status": "queued"}, {})
    station = warn("twilio", "0091 55500-01234", "user = AC1\nfrom = +15005550006")
    assert outcome(station) == ("sent", 3)
    request = hook.requests[-1]
    form = {key: values[0] for key, values in parse_qs(request.body.decode()).items()}
    assert request.path == "/2010-04-01/Accounts/AC1/Messages.json"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(f"AC1:{TOKEN}".encode()).decode()
    assert (form["To"], form["From"]) == ("+915550001234", "+15005550006")
    assert NAME in form["Body"] and 0 < int(form["ValidityPeriod"]) <= 3600


def test_a_wrong_number_is_not_tried_again(warn, hook):
    hook.usual = (400, {"code": 21211, "message": TOKEN}, {})
    station = warn("twilio", "+915550001234", "user = AC1\nfrom = +15005550006")
    assert outcome(station) == ("failed", 1) and "21211" in str(station.api("overview")["problems"])


def test_telegram_waits_as_told_and_follows_a_group(warn, hook):
    hook.replies = [
        (429, {"ok": False, "parameters": {"retry_after": 2}}, {}),
        (400, {"ok": False, "parameters": {"migrate_to_chat_id": -1009876543210}}, {}),
    ]
    station = warn("telegram", "-4242")
    assert outcome(station) == ("sent", 3)
    first, second, third = hook.requests
    assert second.time - first.time >= 2 and third.path == f"/bot{TOKEN}/sendMessage"
    assert third.json.keys() == {"chat_id", "text"} and NAME in third.json["text"]
    assert third.json["chat_id"] == station.api("contacts")["contacts"][0]["address"] == "-1009876543210"


def test_telegram_gives_up_when_blocked(warn, hook):
    hook.usual = (403, {"ok": False, "description": "Forbidden: bot was blocked by the user"}, {})
    assert outcome(warn("telegram", "42")) == ("failed", 1)


def test_ntfy(warn, hook):
    hook.replies = [(429, {"code": 42901}, {})]
    assert outcome(warn("ntfy", "north-village")) == ("sent", 2)
    first, second = hook.requests
    assert second.time - first.time >= 5 and second.path == "/north-village" and NAME in second.body.decode()
    assert (second.headers["Authorization"], second.headers["X-Priority"]) == (f"Bearer {TOKEN}", "5")


def test_earthranger_gets_sightings_only(warn, hook):
    hook.replies = [(409, {}, {"Retry-After": "1"}), (502, {}, {})]
    hook.usual = (201, {"data": {"id": "e1", "serial_number": 7}}, {})
    station = warn("earthranger", "")
    station.api("incidents/1/clear", {})
    assert outcome(station) == ("sent", 3) and len(hook.requests) == 3
    event = hook.requests[-1].json
    assert hook.requests[-1].path == "/api/v1.0/activity/events"
    assert (event["event_type"], event["priority"]) == ("elephant_alert", 200) and NAME in event["title"]
    assert event["location"] == {"latitude": 26.71, "longitude": 92.79}


def test_a_time_out_is_tried_again_with_the_same_number(warn, hook):
    hook.replies = [(0, None, {})]
    assert outcome(warn("webhook", "", "timeout = 1s")) == ("sent", 2)
    assert hook.requests[0].json == hook.requests[1].json and hook.requests[1].json["node"] == NAME


@pytest.mark.parametrize("trusted", [True, False])
def test_https_checks_the_certificate(warn, hook, certificate, trusted):
    hook.use_tls(certificate)
    station = warn("webhook", "", f"ca_file = {certificate[0]}" if trusted else "")
    if trusted:
        assert outcome(station) == ("sent", 1)
    else:
        wait_for(lambda: "certificate" in station.log.read_text())
        assert not hook.requests


def test_a_dead_service_delays_no_other(make_station, make_service, hook):
    dead = make_service()
    dead.usual = (0, None, {})
    closed = f"[channel closed]\ntype = webhook\nurl = http://127.0.0.1:{free_port()}\n"
    station = make_station(dead.section("dead") + "timeout = 10min\n" + closed + hook.section()).start()
    for i in range(10):
        for channel in ("dead", "closed", "hook"):
            station.add_contact(f"Contact {i}", channel)
    station.hear(tts(1, alert()))
    assert len(hook.got(10)) == 10 and len(dead.got(10)) == 10


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 stand-in\r\n")
        for line in self.rfile:
            reply = b"250 ok"
            if line.startswith(b"RCPT"):
                reply = self.server.replies.pop(0)
            elif line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.mail = b"".join(iter(self.rfile.readline, b".\r\n"))
            self.wfile.write(reply + b"\r\n")


@pytest.mark.parametrize(
    "replies, expected", [([b"451 later", b"250 ok"], ("sent", 2)), ([b"550 no"], ("failed", 1))]
)
def test_email(warn, replies, expected):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Mailbox) as server:
        server.daemon_threads, server.replies = True, list(replies)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        section = f"[channel out]\ntype = email\nurl = smtp://127.0.0.1:{server.server_address[1]}\n"
        assert outcome(warn("email", "a@example.org", "from = station@example.org", section)) == expected
        server.shutdown()
    if expected[0] == "sent":
        mail = email.message_from_bytes(server.mail, policy=email.policy.strict)
        assert NAME in mail["Subject"] and NAME in mail.get_content() and mail["To"] == "a@example.org"


def test_sirens_sound_for_fresh_sightings_only(warn, broker, connect):
    client = connect(broker, "sirens/#")
    station = warn(
        "mqtt", "sirens/north", section=f"[channel out]\ntype = mqtt\nurl = mqtt://127.0.0.1:{broker.port}\n"
    )
    station.api("incidents/1/clear", {})
    station.settle()
    station.hear(tts(2, alert(age=1200)))
    assert outcome(station) == ("expired", 0)
    wait_for(lambda: len(client.inbox) >= 2)
    assert [(m.topic, json.loads(m.payload)["kind"]) for m in client.inbox] == [
        ("sirens/north", "warning"),
        ("sirens/north", "clear"),
    ]


def test_a_program_gets_arguments_and_is_stopped_if_it_hangs(warn, tmp_path):
    script, out = tmp_path / "modem", tmp_path / "out"
    script.write_text(
        f'#!/bin/sh\n[ -e {out} ] || {{ : > {out}; sleep 100; }}\nprintf "%s\\n" "$@" > {out}\n'
    )
    script.chmod(0o755)
    settings = f"program = {script}\ntimeout = 1s\nargument = --to={{address}}\nargument = {{text}}\n"
    settings += "[text en]\nwarning = -{node}"
    assert outcome(warn("program", "+915550001234", settings, "[channel out]\ntype = program\n")) == (
        "sent",
        2,
    )
    assert out.read_text().splitlines() == ["--to=+915550001234", f" -{NAME}"]


def test_the_test_button_and_the_log_channel(station):
    message = station.api(f"contacts/{station.add_contact('Office', 'log')}/test", {})["message"]
    wait_for(lambda: station.api(f"messages/{message}")["message"]["state"] == "sent")
    assert "to Office: This is only a test" in station.log.read_text()


def test_the_heartbeat_stops_when_the_station_is_deaf(make_station, hook, broker):
    station = make_station(f"{broker.section()}[heartbeat]\nurl = {hook.url}/ping\ninterval = 0.1s").start()
    assert hook.got(3)[0].path == "/ping"
    broker.stop()
    wait_for(lambda: not station.healthy())
    count = len(hook.requests)
    time.sleep(1)
    assert len(hook.requests) <= count + 1
