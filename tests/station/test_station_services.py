"""Receipts, pictures, texts that come in, and the network servers' other calls, against stand-ins that follow
their makers' documents. The modem is the real gammu-smsd with its dummy phone."""

import base64
import email
import hashlib
import hmac
import json
import struct
import time
from urllib.parse import parse_qs, urlencode, urlparse
from xml.etree import ElementTree

import pytest
from servers import Process, fetch, find_tool, wait_for
from uplinks import alert, eui, status, tts

PHONE, RANGER = "+915550001234", "+915550009999"
SECRET = "a-secret-for-incoming-texts"
NAME = 'गाँव & <b>"x" \\'
TWILIO = "user = AC1\ntoken = key\nfrom = +15005550006\ninterval = 0.2s\nprobe = no\n"
PNG = b"\x89PNG"


@pytest.fixture
def site(make_station, hook):
    """One node, and one contact on the channel `out`."""

    def make(kind, settings="", address=PHONE, section=None, **contact):
        station = make_station((section or hook.section("out", kind)) + settings).start()
        station.api(f"nodes/{eui(1)}", {"name": NAME, "latitude": 26.71, "longitude": 92.79}, "PUT")
        station.add_contact("Someone", "out", address=address, **contact)
        return station

    return make


def form_of(request):
    return {key: values[0] for key, values in parse_qs(request.body.decode()).items()}


def message(station, number=1):
    return station.sql("SELECT state, delivered IS NOT NULL, attempts FROM outbox WHERE id = ?", number)[0]


def problems(station):
    return str(station.api("overview")["problems"])


def test_twilio_delivers_only_by_its_receipt_and_never_stale(site, hook):
    hook.replies = [
        (401, {"code": 20003}, {}),
        (201, {"sid": "SM1", "status": "queued"}, {}),
        (200, {"status": "queued"}, {}),
        (200, {"status": "failed", "error_code": 30036}, {}),
        (201, {"sid": "SM2", "status": "queued"}, {}),
    ]
    hook.usual = (200, {"status": "sent"}, {})
    station = site("twilio", TWILIO)
    station.hear(tts(1, alert(age=100)))
    assert hook.got(6)[5].path == "/2010-04-01/Accounts/AC1/Messages/SM2.json"
    assert int(form_of(hook.requests[1])["ValidityPeriod"]) <= 500 and message(station) == ("sent", 0, 3)
    hook.usual = (200, {"status": "delivered"}, {})
    wait_for(lambda: message(station) == ("sent", 1, 3))


def test_an_undelivered_text_becomes_a_call(site, hook, make_service):
    calls = make_service()
    calls.replies = [(201, {"sid": "CA1"}, {}), (200, {"status": "no-answer"}, {}), (201, {"sid": "CA2"}, {})]
    calls.usual = (200, {"status": "completed"}, {})
    hook.replies = [(201, {"sid": "SM1"}, {}), (200, {"status": "undelivered", "error_code": 30003}, {})]
    voice = calls.section("call", "voice") + TWILIO + "recording = https://example.org/{language}.mp3?a&b\n"
    station = site("twilio", TWILIO + voice, fallback_channel="call")
    station.hear(tts(1, alert()))
    wait_for(lambda: station.count("outbox") == 2 and message(station, 2) == ("sent", 1, 2))
    assert message(station)[0] == "failed" and calls.requests[0].path.endswith("/AC1/Calls.json")
    call = form_of(calls.requests[0])
    assert call["To"] == PHONE
    assert ElementTree.fromstring(call["Twiml"]).find("Play").text == "https://example.org/en.mp3?a&b"
    station.api(f"contacts/{station.add_contact('Other', 'call', address=RANGER)}/test", {})
    assert "only a test" in ElementTree.fromstring(form_of(calls.got(5)[4])["Twiml"]).find("Say").text


def test_a_suspended_account_is_found_with_nothing_to_send(site, hook):
    hook.usual = (200, {"status": "suspended"}, {})
    site("twilio", TWILIO.replace("probe = no", ""))
    assert hook.got(2)[1].path == "/2010-04-01/Accounts/AC1.json"


def test_twilio_hands_over_texts(site, hook):
    station = site("twilio", TWILIO + f"incoming_secret = {SECRET}")
    body = urlencode({"MessageSid": "SM9", "From": PHONE, "Body": "last please"})
    basic = {"Authorization": "Basic " + base64.b64encode(f"twilio:{SECRET}".encode()).decode()}
    for path, headers in [("out", {}), ("out?secret=wrong", {}), (f"log?secret={SECRET}", {}), ("no", basic)]:
        assert fetch(station.port, "POST", f"/incoming/{path}", body, headers).status == 401
    assert fetch(station.port, "POST", f"/incoming/out?secret={SECRET}", "x" * 20000).status == 413
    for path, headers in [(f"out?secret={SECRET}", {}), ("out", basic)]:
        assert fetch(station.port, "POST", f"/incoming/{path}", body, headers).body == b"<Response/>"
    assert "No sighting near you" in form_of(hook.got(1)[0])["Body"] and station.count("outbox") == 1


def test_an_android_phone_both_ways(site, hook):
    hook.replies = [
        (500, {"message": "busy"}, {}),
        (202, {"id": "a1", "state": "Pending"}, {}),
        (200, {"state": "Failed", "recipients": [{"error": "RESULT_ERROR_NO_SERVICE"}]}, {}),
        (202, {"id": "a2", "state": "Pending"}, {}),
        (200, {"state": "Delivered"}, {}),
    ]
    hook.usual = (202, {"id": "a3", "state": "Pending"}, {})
    station = site("android", "user = sms\npassword = pw\ninterval = 0.2s\nprobe = no\nincoming_secret = key")
    station.hear(tts(1, alert()))
    wait_for(lambda: message(station) == ("sent", 1, 3))
    sent = hook.requests[1]
    assert (sent.path, sent.json["phoneNumbers"], hook.requests[4].path) == (
        "/message",
        [PHONE],
        "/message/a2",
    )
    assert NAME in sent.json["textMessage"]["text"] and sent.json["ttl"] <= 600

    body = json.dumps(
        {"event": "sms:received", "id": "w1", "payload": {"phoneNumber": PHONE, "message": "STOP"}}
    )
    for key, expected in [(b"other", 401), (b"key", 200)]:
        signature = hmac.new(key, f"{body}1700000000".encode(), hashlib.sha256).hexdigest()
        headers = {"X-Timestamp": "1700000000", "X-Signature": signature}
        assert fetch(station.port, "POST", "/incoming/out", body, headers).status == expected
        assert station.count("contacts WHERE stopped") == (expected == 200)


def test_africas_talking_hides_its_failures_in_a_201(site, hook):
    def reply(word, code):
        return (
            201,
            {
                "SMSMessageData": {
                    "Recipients": [{"statusCode": code, "status": word, "messageId": "ATXid_1"}]
                }
            },
            {},
        )

    hook.replies = [
        reply("InsufficientBalance", 405),
        reply("Success", 101),
        reply("InvalidPhoneNumber", 403),
    ]
    station = site(
        "sms",
        "user = farm\ntoken = the-key\nheader = apiKey: {token}\n"
        "body = username={user}&to={address}&message={text}\n"
        'success = "status": ?"Success"\nrefused = (InvalidPhoneNumber|UserInBlacklist)\n'
        f'reference = "messageId": ?"([^"]+)\nincoming_secret = {SECRET}\n'
        "delivered = ^Success\nundelivered = ^(Failed|Rejected)",
    )
    station.hear(tts(1, alert()))
    wait_for(lambda: message(station) == ("sent", 0, 2))
    request = hook.requests[0]
    assert request.headers["apiKey"] == "the-key" and "Authorization" not in request.headers
    assert form_of(request)["to"] == PHONE and NAME in form_of(request)["message"]
    assert (
        fetch(station.port, "POST", f"/incoming/out?secret={SECRET}", "id=ATXid_1&status=Success").status
        == 200
    )
    assert message(station) == ("sent", 1, 2)
    query = urlencode({"secret": SECRET, "from": PHONE, "text": "last", "id": "7"})
    assert fetch(station.port, "GET", f"/incoming/out?{query}").status == 200
    wait_for(lambda: "InvalidPhoneNumber" in problems(station))


def test_each_text_names_its_dlt_template(site, make_station, hook):
    section = (
        hook.section("out", "sms")
        + 'body = {"to": ["{digits}"], "text": "{text}", "dlt": "{template}"}\nsuccess = ok\n'
    )
    kinds = ["warning", "update", "clear", "false_alarm", "late_warning", "late_update"]
    ids = "[text hi]\nwarning = हाथी {node}\n" + "".join(
        f"{kind}_template = 110{n}\n" for n, kind in enumerate(kinds)
    )
    assert (
        "late_update_template in [text hi]"
        in make_station(section + ids.rsplit("late_update")[0]).command("check").stderr
    )
    assert (
        "hi takes about 15 letters outside the GSM alphabet, or 1 SMS"
        in make_station(section + ids).command("check").stdout
    )
    station = site("sms", ids, section=section, language="hi")
    station.hear(tts(1, alert(age=900)))
    station.settle()
    station.hear(tts(1, alert()))
    late, fresh = (request.json for request in hook.got(2))
    assert late["dlt"] == "1104" and fresh == {"to": [PHONE[1:]], "text": f"हाथी {NAME}", "dlt": "1100"}
    station.api("contacts/1/test", {})
    wait_for(lambda: "has no test_template" in problems(station))


@pytest.fixture
def smsd(tmp_path, need):
    need("gammu-smsd")
    for folder in ["inbox", "outbox", "sent", "error", *(f"phone/sms/{n}" for n in range(1, 6))]:
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "smsdrc").write_text(
        f"[gammu]\nmodel = dummy\nconnection = none\nport = {tmp_path}/phone\n[smsd]\nservice = files\n"
        f"logfile = {tmp_path}/smsd.log\ndebuglevel = 1\ncommtimeout = 1\ninboxpath = {tmp_path}/inbox/\n"
        f"outboxpath = {tmp_path}/outbox/\nsentsmspath = {tmp_path}/sent/\nerrorsmspath = {tmp_path}/error/\n"
    )
    daemon = Process()
    daemon.start = lambda: daemon.launch(
        tmp_path / "smsd.out", find_tool("gammu-smsd"), "-c", tmp_path / "smsdrc"
    )
    yield daemon
    daemon.stop()


def test_a_modem_both_ways(site, smsd, tmp_path):
    station = site("gammu", section=f"[channel out]\ntype = gammu\nspool = {tmp_path}\ntimeout = 3s\n")
    station.hear(tts(1, alert()))
    wait_for(lambda: "is it running" in problems(station))
    smsd.start()
    wait_for(lambda: message(station)[:2] == ("sent", 0), 60)
    log = (tmp_path / "smsd.log").read_text(errors="replace")
    assert f'sms to "{PHONE}" with text "ELEPHANT seen at' in log and not list(
        (tmp_path / "outbox").iterdir()
    )
    (tmp_path / f"inbox/IN20270101_220000_00_{PHONE}_00.txt").write_bytes(
        "\ufeffDelivered".encode("utf-16-be")
    )
    wait_for(lambda: message(station)[:2] == ("sent", 1))

    text = "JOIN आशा, Ford".encode("utf-16-be").hex().upper()
    (tmp_path / "text").write_text(
        f'[SMSBackup000]\nPDU = Deliver\nDateTime = 20270101T220100\nState = UnRead\nNumber = "{RANGER}"\n'
        f"Text00 = {text}\nCoding = Unicode_No_Compression\nFolder = 1\nLength = 14\nClass = -1\n"
    )
    (tmp_path / "text").rename(tmp_path / "phone/sms/1/1")
    wait_for(lambda: station.sql("SELECT address, name FROM join_requests") == [(RANGER, "आशा")], 60)
    wait_for(lambda: message(station, 2)[0] == "sent" and not list((tmp_path / "inbox").iterdir()), 60)


def test_a_modem_that_cannot_send(site, smsd, tmp_path):
    station = site("gammu", section=f"[channel out]\ntype = gammu\nspool = {tmp_path}\n")
    station.hear(tts(1, alert()))
    queued = wait_for(lambda: list(tmp_path.glob("outbox/OUTA*")))[0]
    assert NAME in queued.read_text("utf-16")
    queued.rename(tmp_path / "error" / queued.name)
    wait_for(lambda: "signal and credit" in problems(station))


def send_picture(station):
    """An alert of a node that sends 48 bytes of picture, and those."""
    station.hear(
        tts(1, struct.pack(">BBBBHHB", 0x1A, 0, 0, 50, 400, 360, 1 << 1 | 1)),
        tts(1, alert(7)[:-1] + b"\x02"),
        tts(1, bytes([0x17, 7, 0, 0]) + bytes(range(40, 87))),
    )


def test_telegram_forums_pictures_and_causes(site, hook):
    hook.replies = [(400, {"ok": False, "description": "Bad Request: TOPIC_CLOSED"}, {})]
    station = site("telegram", "token = 1:key", "-100123/45", role="ranger")
    send_picture(station)
    warning, photo = hook.got(2)
    assert (warning.json["chat_id"], warning.json["message_thread_id"]) == ("-100123", 45)
    form = email.message_from_bytes(
        f"Content-Type: {photo.headers['Content-Type']}\n\n".encode() + photo.body
    )
    parts = {
        p.get_param("name", header="Content-Disposition"): p.get_payload(decode=True)
        for p in form.get_payload()
    }
    assert (
        photo.path == "/bot1:key/sendPhoto"
        and parts["photo"].startswith(PNG)
        and parts["message_thread_id"] == b"45"
    )
    assert "TOPIC_CLOSED" in problems(station)


def test_ntfy_pictures_and_capacity(site, hook):
    station = site("ntfy", address="rangers", role="ranger")
    send_picture(station)
    warning, picture = hook.got(2)
    assert (
        picture.body.startswith(PNG)
        and NAME in base64.b64decode(picture.headers["X-Message"][10:-2]).decode()
    )
    assert warning.headers["X-Title"].startswith("Tusker, 20")
    rows = "name,channel,address\n" + "".join(f"V{n},out,v{n}\n" for n in range(200))
    assert station.call("POST", "import/contacts", rows, Content_Type="text/csv").status == 200
    assert "only about 84 messages in two minutes" in problems(station)


def test_earthranger_renews_its_token_and_hears_of_a_false_alarm(site, hook):
    def token(number):
        return 200, {"access_token": f"t{number}", "refresh_token": f"r{number}", "expires_in": 36000}, {}

    hook.replies = [token(1), (401, {}, {}), token(2)]
    hook.usual = (201, {"data": {"id": "e-1"}}, {})
    station = site("earthranger", "user = tusker\npassword = pw\nclient_id = das_web_client", "")
    station.hear(tts(1, alert()))
    station.settle()
    station.api("incidents/1/false", {})
    login, _, renewal, event, change = hook.got(5)
    assert (login.path, form_of(login)["grant_type"], form_of(renewal)["refresh_token"]) == (
        "/oauth2/token",
        "password",
        "r1",
    )
    assert event.headers["Authorization"] == "Bearer t2"
    assert (change.path, change.json["state"]) == ("/api/v1.0/activity/event/e-1", "resolved")


def test_redirects_are_followed_on_the_same_host_only(site, hook, make_service):
    other = make_service()
    elsewhere = other.url.replace("127.0.0.1", "localhost")
    hook.replies = [(302, {}, {"Location": elsewhere}), (301, {}, {"Location": "/moved"})]
    station = site("webhook")
    station.hear(tts(1, alert()))
    wait_for(lambda: message(station) == ("sent", 0, 2))
    assert (hook.requests[2].path, hook.requests[2].json["kind"], other.requests) == ("/moved", "warning", [])


def test_a_siren_that_is_unplugged_or_forbidden_is_not_sent_to(site, make_broker, connect, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite sirens/north\n")
    broker = make_broker(f"allow_anonymous true\nacl_file {tmp_path}/acl")
    station = site(
        "mqtt",
        address="sirens/north",
        section=f"[channel out]\ntype = mqtt\nurl = mqtt://127.0.0.1:{broker.port}\n",
    )
    station.add_contact("Other", "out", address="sirens/south")
    station.hear(tts(1, alert()))
    causes = [("nothing is listening to the topic",), ("the broker refused it: Not authorized",)]
    wait_for(lambda: station.sql("SELECT problem FROM outbox ORDER BY id") == causes)
    siren = connect(broker, "sirens/north")
    wait_for(lambda: siren.inbox and message(station)[0] == "sent")


def test_a_broker_that_wants_a_client_certificate(make_station, make_broker, certificate):
    pem, key = certificate
    broker = make_broker(
        f"cafile {pem}\ncertfile {pem}\nkeyfile {key}\n"
        "require_certificate true\nuse_identity_as_username true"
    )
    section = broker.section().replace("mqtt://", "mqtts://") + f"ca_file = {pem}\n"
    without = make_station(section).start()
    wait_for(make_station(f"{section}certificate = {pem}\nkey = {key}").start().healthy)
    assert not without.healthy()


def test_a_gateway_that_goes_is_seen_on_the_broker(make_station, broker, connect):
    station, client = make_station(broker.section()).start(), connect(broker)
    wait_for(station.healthy)
    station.hear(tts(1, status()))
    client.publish("in865/gateway/ridge/event/stats", b"\x28\x01")
    client.publish("in865/gateway/mast/state/conn", b"\x1a\x04mast", retain=True)
    wait_for(
        lambda: station.count("gateways WHERE has_stats AND id = 'ridge' OR offline_at AND id = 'mast'") == 2
    )
    assert station.count("events") == 1


def test_the_things_stack_with_a_deaf_key_and_a_refused_downlink(make_station, broker, connect, hook):
    hook.usual = (200, {"rights": ["RIGHT_APPLICATION_INFO"]}, {})
    network = f"[network]\nurl = {hook.url}\ninterval = 0.2s"
    station = make_station(f"{broker.section('tts')}user = herd@ttn\npassword = key\n{network}").start()
    wait_for(lambda: "lacks the right to read" in problems(station))
    assert not station.healthy() and hook.requests[0].path == "/api/v3/applications/herd/rights"
    hook.usual = (200, {"rights": ["RIGHT_APPLICATION_TRAFFIC_READ"]}, {})
    wait_for(station.healthy)

    client = connect(broker, "v3/+/devices/+/down/replace")
    station.hear(tts(1, status()))
    station.api(f"nodes/{eui(1)}/settings", {"frames": 3})
    downlink = json.loads(wait_for(lambda: client.inbox)[0].payload)["downlinks"][0]
    station.settle()
    failure = {
        "end_device_ids": tts(1, b"")["end_device_ids"],
        "downlink_failed": {"downlink": downlink, "error": {"name": "no_session"}},
    }
    client.publish("v3/herd@ttn/devices/fence-1/down/failed", json.dumps(failure))
    wait_for(lambda: station.api(f"nodes/{eui(1)}")["downlinks"][0]["state"] == "failed")
    assert "no_session" in problems(station)


def test_what_the_things_stack_stored_is_read_back(make_station, make_service, hook):
    server = make_service()
    server.usual = (200, {"rights": ["RIGHT_APPLICATION_ALL"]}, {})
    station = make_station(
        f"{hook.section()}[network]\nurl = {server.url}\napplication = herd\ntoken = key"
    ).start()
    station.add_contact("Village")
    station.hear(tts(1, status()))
    station.stop()
    station.sql("UPDATE nodes SET heard = heard - 3600000")
    server.usual = (200, server.usual[1] | {"result": tts(1, alert(), when=time.time() - 1200)}, {})
    station.start()
    assert hook.got(1)[0].json["late"] and "clock" not in problems(station)
    url = urlparse(next(request.path for request in server.requests if "storage" in request.path))
    assert url.path == "/api/v3/as/applications/herd/packages/storage/uplink_message" and "after" in parse_qs(
        url.query
    )


def test_a_device_without_an_eui_does_not_fail_the_webhook(station):
    for uplink in (tts(1, b"foreign", port=2), tts(2, status())):
        del uplink["end_device_ids"]["dev_eui"]
        station.hear(uplink)
    assert [node["name"] for node in station.api("nodes")["nodes"]] == ["fence-2"]


def test_no_link_leads_a_second_station_to_the_database(station, make_station, tmp_path):
    (tmp_path / "soft.db").symlink_to(station.db)
    (tmp_path / "hard.db").hardlink_to(station.db)
    for name in ("soft.db", "hard.db"):
        refusal = make_station(database=tmp_path / name).command("--listen", "127.0.0.1:0")
        assert "another tusker-station" in refusal.stderr
