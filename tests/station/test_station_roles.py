"""Accounts, and every call of the API with every role."""

import re
import sqlite3
from contextlib import closing

import pytest
from servers import SECRET, SOURCE, Station, fetch
from uplinks import alert, eui, picture, status, tts, visit_alert

PASSWORD = "correct horse battery"
ROLES = ["stranger", "viewer", "ranger", "administrator"]
NODE, PERSON = (
    f"nodes/{eui(1)}",
    {"name": "Meera", "channel": "log", "position": "26.6123, 93.41", "village": "Ford"},
)
PRIVATE = [b"Meera", b"26.612", b"+915550009"]

FOR_VIEWERS = f"""station overview activity incidents incidents/1 visits nodes {NODE} gateways report/2025-03
    tiles/0/0/0"""
FOR_RANGERS = f"""visits/1/picture events undecoded {NODE}/events messages messages/1 contacts reach parts
    villages joins inbox audit export/contacts verdicts"""
# The call, the least role that may make it, and a body with which it succeeds in this order.
CALLS = [
    *((f"GET {path}", "viewer", None) for path in FOR_VIEWERS.split()),
    *((f"GET {path}", "ranger", None) for path in FOR_RANGERS.split()),
    ("GET accounts", "administrator", None),
    ("POST incidents/1/acknowledge", "ranger", {}),
    ("POST visits/1/verdict", "ranger", {"verdict": "cattle"}),
    ("POST visits/1/undo", "ranger", {}),
    ("POST visits/1/clear", "ranger", {}),
    ("POST incidents/2/clear", "ranger", {}),
    ("POST incidents/2/false", "ranger", {}),
    ("POST reports", "ranger", {"place": "Mill", "position": "26.6, 93.4"}),
    (f"POST {NODE}/drill", "ranger", {}),
    (f"POST {NODE}/mute", "ranger", {"minutes": 5}),
    ("POST villages/write", "ranger", {"village": "ford", "text": "Meeting at noon"}),
    ("POST joins/1/approve", "ranger", {"name": "New", "village": "Ford"}),
    ("DELETE joins/2", "ranger", {}),
    ("POST contacts/1/test", "ranger", {}),
    ("POST contacts", "administrator", {"name": "B", "channel": "log"}),
    ("PUT contacts/1", "administrator", PERSON | {"radius_km": 4}),
    ("DELETE contacts/1", "administrator", {}),
    ("POST import/contacts", "administrator", "name,channel\nC,log"),
    ("POST import/nodes", "administrator", f"eui\n{eui(5)}"),
    (f"POST {NODE}/settings", "administrator", {"frames": 3}),
    (f"PUT {NODE}", "administrator", {"name": "Other"}),
    (f"DELETE {NODE}", "administrator", {}),
    ("POST accounts", "administrator", {"name": "fourth", "role": "viewer", "password": PASSWORD}),
    ("PUT accounts/4", "administrator", {"role": "ranger"}),
    ("DELETE accounts/4", "administrator", {}),
    ("POST password", "viewer", {"old": PASSWORD, "password": PASSWORD}),
    ("POST logout", "viewer", {}),
    ("POST login", "stranger", {"name": "viewer", "password": PASSWORD}),
]


def log_in(station: Station, name: str, password: str = PASSWORD) -> Station:
    station.token = station.api("login", {"name": name, "password": password})["token"]
    return station


def test_the_list_of_calls_is_whole():
    source = "".join(path.read_text() for path in (SOURCE / "src/station/web").glob("api_*.c"))
    routes = re.findall(r'\{"([A-Z]+)", "(.*?)", TK_ROLE_', source)
    assert len(routes) == len(CALLS)
    for method, path in routes:
        pattern = path.replace("*", ".*").replace("#", r"\d+").replace("@", r"\w{16}")
        assert any(re.fullmatch(f"{method} {pattern}", call) for call, _, _ in CALLS), path


@pytest.mark.parametrize("role", ROLES)
def test_every_call(make_station, hook, make_map, role):
    station = make_station(f"mbtiles = {make_map()}\n[downlink]\nurl = {hook.url}\ntoken = key").start()
    for node in (1, 2):
        station.api(f"nodes/{eui(node)}", {"latitude": 26.6, "longitude": 92.4 + node}, "PUT")
    station.api("contacts", PERSON)
    station.api("contacts/1/test", {})
    station.hear(
        tts(1, visit_alert(7)), *(tts(1, packet) for packet in picture(7, bytes(90))), tts(2, alert())
    )
    for n in (1, 2):
        station.sql(
            "INSERT INTO join_requests (channel, address, name, time) VALUES ('log', ?, 'New', 1)",
            f"+915550009{n}",
        )
    station.sql(
        "UPDATE visits SET eui = NULL, reporter = 'Meera', words = 'Meera', latitude = 26.6123 WHERE id = 2"
    )
    for name in reversed(ROLES[1:]):
        assert station.command("account", name, name, typed=PASSWORD).returncode == 0
    station.token = SECRET if role == "stranger" else log_in(station, role).token
    for call, least, body in CALLS:
        logged = station.count("audit")
        answer = station.call(*call.split(), body)
        allowed = ROLES.index(role) >= ROLES.index(least)
        assert answer.status == (200 if allowed else 401 if role == "stranger" else 403), (call, answer.body)
        who = station.sql("SELECT DISTINCT who FROM audit WHERE id > ?", logged)
        assert who == (
            [("viewer" if call == "POST login" else role,)] if allowed and body is not None else []
        ), call
        if role in ("stranger", "viewer"):
            assert not any(secret in answer.body for secret in PRIVATE), call
        if call == "POST password" and allowed:
            station.token = answer.json["token"]


def test_a_stranger_learns_nothing(station):
    def seen():
        paths = [
            "/",
            "/healthz",
            "/api/overview",
            "/api/incidents/1",
            f"/api/{NODE}",
            "/api/nothing",
            "/webhook",
            "/incoming/hook",
        ]
        return [
            (answer.status, answer.body) for answer in (fetch(station.port, "GET", path) for path in paths)
        ]

    station.add_contact("R", role="ranger")
    station.command("password", typed=PASSWORD)
    before = seen()
    station.hear(tts(1, status()), tts(1, alert()))
    station.settle()
    assert seen() == before
    wrong = [
        station.call("POST", "login", {"name": name, "password": "not the password"})
        for name in ("admin", "nobody")
    ]
    assert {(answer.status, answer.body) for answer in wrong} == {(401, wrong[0].body)}


def test_there_is_always_an_administrator(station):
    viewer = {"name": "V", "role": "viewer", "password": PASSWORD}
    assert "must be an administrator" in station.call("POST", "accounts", viewer).json["error"]
    station.api("accounts", viewer | {"name": "A", "role": "administrator"})
    log_in(station, "a")
    assert station.call("PUT", "accounts/1", {"role": "ranger"}).status == 400
    assert station.call("DELETE", "accounts/1").status == 400
    assert station.call("POST", "accounts", viewer | {"name": "a"}).status == 409
    assert station.call("POST", "password", {"old": "a guess", "password": "something new"}).status == 400


def test_a_change_of_role_or_a_removal_acts_at_once(station):
    station.command("password", typed=PASSWORD)
    station.command("account", "R", "ranger", typed=PASSWORD)
    ranger = {"Authorization": f"Bearer {log_in(station, 'R').token}"}
    log_in(station, "admin")
    assert station.call("GET", "contacts", **ranger).status == 200
    station.api("accounts/2", {"role": "viewer"}, "PUT")
    assert station.call("GET", "contacts", **ranger).status == 403
    station.api("accounts/2", {}, "DELETE")
    assert station.call("GET", "overview", **ranger).status == 401
    assert [entry["what"] for entry in station.api("audit?limit=2")["audit"]] == [
        "Removed the account of R",
        "Gave R the role of viewer",
    ]


def test_the_first_releases_password_and_sessions_become_the_administrators(make_station):
    station = make_station()
    with closing(sqlite3.connect(station.db)) as db:
        db.executescript((SOURCE / "src/station/store/schema-1.sql").read_text())
        db.executescript(  # as that release stored them
            "PRAGMA application_id = 1416983403; PRAGMA user_version = 1;"
            "INSERT INTO meta VALUES ('password', '$argon2id$v=19$m=12288,t=4,p=1$"
            "2JLYIIlLb3QmfFQUJ590Ag$CM6x+a9pU7BDTyToIs9wDqdjOGI6hxt6+ONjgd2XgjE');"
            "INSERT INTO sessions VALUES"
            " (x'48CB6A8E6F59522506A03CA688D9BBC26FA98CC0971D558140B007A4AC10140D', 1e15)"
        )
    station.token = "ea911c19306c98188b95e730f904ddfb86dc7143b30a2c2a06c19e634df7e378"
    assert station.start().api("station")["user"] == {"account": 1, "name": "admin", "role": "administrator"}
    assert log_in(station, "").api("accounts")["accounts"] == [
        {"id": 1, "name": "admin", "role": "administrator"}
    ]
