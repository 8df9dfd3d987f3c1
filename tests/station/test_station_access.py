import http.client
import json
import resource
import socket
import ssl
from contextlib import ExitStack, suppress

from servers import SECRET, fetch
from uplinks import alert, tts

PASSWORD = "correct horse battery"


def test_it_will_not_listen_beyond_loopback_without_a_password(make_station):
    result = make_station().command("--listen", "0.0.0.0:0")
    assert result.returncode == 1 and "without a password" in result.stderr


def test_other_sites_can_neither_read_nor_change(station):
    station.hear(tts(1, alert()))
    for headers in [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": f"elsewhere.example:{station.port}"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"X_Forwarded_For": "192.0.2.1"},
    ]:
        for method, path in [("GET", "nodes"), ("GET", "export/contacts"), ("POST", "incidents/1/false")]:
            answer = station.call(method, path, **headers)
            assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers
    assert station.call("POST", "incidents/1/false", "{}", Content_Type="text/plain").status == 415
    assert station.call("GET", "incidents/1/false").status == 404
    assert len(station.call("GET", "overview", Host=f"localhost:{station.port}").json["incidents"]) == 1
    assert "frame-ancestors 'none'" in fetch(station.port, "GET", "/").headers["Content-Security-Policy"]


def test_passwords_and_sessions(station):
    assert "8 to" in station.command("password", typed="short\n").stderr
    assert station.command("password", typed=PASSWORD + "\n").returncode == 0
    for station.token in ("", SECRET):
        for method, path in [("GET", "overview"), ("GET", "export/nodes"), ("POST", "contacts")]:
            assert station.call(method, path).status == 401
    station.token = station.api("login", {"password": PASSWORD})["token"]
    station.stop()
    stored = station.db.read_bytes()
    assert (
        b"$argon2id$" in stored and PASSWORD.encode() not in stored and station.token.encode() not in stored
    )
    assert station.start().call("GET", "overview", Host="station.example").status == 200
    station.api("logout", {})
    assert station.call("GET", "overview").status == 401
    station.token = station.api("login", {"password": PASSWORD})["token"]
    station.command("password", typed="another password\n")
    assert station.call("GET", "overview").status == 401


def test_logins_are_rate_limited(station):
    station.command("password", typed=PASSWORD)
    tries = [f"guess {i}" for i in range(6)] + [PASSWORD]
    assert [station.call("POST", "login", {"password": word}).status for word in tries] == [401] * 5 + [
        429
    ] * 2


def test_bad_calls_are_refused(station):
    for body in ["{", "[]", "[" * 8000, '{"name": {}}', '{"name": "a\\nb", "channel": "log"}']:
        assert station.call("POST", "contacts", body).status == 400
    assert station.call("POST", "contacts", " " * 9000).status == 413
    for path, expected in [
        ("events?limit=1001", 400),
        ("events?before=x", 400),
        ("nodes/12", 404),
        ("export/meta", 404),
        ("messages/99999999999999999999", 404),
        ("activity?nights=0", 200),
    ]:
        assert station.call("GET", path).status == expected
    assert fetch(station.port, "GET", "/../station.conf").status == 404


def test_tls(make_station, certificate):
    station = make_station(f"certificate = {certificate[0]}\nkey = {certificate[1]}").start()
    connection = http.client.HTTPSConnection(
        "127.0.0.1", station.port, context=ssl.create_default_context(cafile=certificate[0])
    )
    connection.request("GET", "/api/overview")
    assert connection.getresponse().status == 200
    broken = make_station(f"certificate = {certificate[1]}\nkey = {certificate[1]}")
    assert "not a certificate" in broken.command("--listen", "127.0.0.1:0").stderr


def test_a_renewed_certificate_is_used_without_a_restart(make_station, make_certificate):
    def served():
        return ssl.get_server_certificate(("127.0.0.1", station.port))

    old, new = make_certificate("old"), make_certificate("new")
    first = old[0].read_text()
    station = make_station(f"certificate = {old[0]}\nkey = {old[1]}").start()
    second = new[0].read_text()
    new[0].replace(old[0])
    assert served() == first  # its key has not come yet
    new[1].replace(old[1])
    assert served() == second


def test_idle_connections_do_not_lock_out_the_webhook(station):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    body = json.dumps(tts(1, alert())).encode()
    head = f"POST /webhook HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n"
    with ExitStack() as stack:
        slow = stack.enter_context(socket.create_connection(("127.0.0.1", station.port), 60))
        slow.sendall(f"{head}Authorization: Bearer {SECRET}\r\n\r\n".encode())
        assert b" 100 " in slow.recv(100)
        for number in range(3000):
            idle = stack.enter_context(socket.create_connection(("127.0.0.1", station.port), 60))
            with suppress(ConnectionError):
                idle.sendall(b"GET / HTTP/1.1\r\nHo" * (number % 2))
        station.hear(tts(2, alert()))
        slow.sendall(body)
        assert b" 200 " in slow.recv(100)
