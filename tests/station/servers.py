"""The station and its peers, each started on loopback, for the tests and the benchmark."""

import http.client
import json
import os
import shutil
import socket
import sqlite3
import ssl
import subprocess
import threading
import time
import urllib.parse
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
SECRET = "a-secret-for-the-webhook"
SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TUSKER_BUILD", SOURCE / "build")).resolve() / "tusker-station"
os.environ["no_proxy"] = "*"


def find_tool(name: str) -> str | None:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def wait_for(condition: Callable[[], T | None], seconds: float = 30, step: float = 0.03) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(step)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def write_certificate(folder: Path, name: str) -> tuple[Path, Path]:
    """For 127.0.0.1, and its key."""
    paths = folder / f"{name}.pem", folder / f"{name}-key.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    options += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-out", paths[0], "-keyout", paths[1]], check=True, capture_output=True
    )
    return paths


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Answer:
    status: int
    body: bytes
    headers: Any

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def fetch(
    port: int, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
) -> Answer:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.connect()
        with suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before the whole body
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {}
            )
        response = connection.getresponse()
        return Answer(response.status, response.read(), response.headers)


class Process:
    process: "subprocess.Popen[bytes] | None" = None

    def launch(self, log: Path, *command: Any) -> None:
        with log.open("ab") as out:
            self.process = subprocess.Popen([str(part) for part in command], stdout=out, stderr=out)

    @property
    def pid(self) -> int:
        assert self.process
        return self.process.pid

    def stop(self, kill: bool = False) -> int:
        process, self.process = self.process, None
        if not process:
            return 0
        process.kill() if kill else process.terminate()
        return process.wait(60)


class Station(Process):
    def __init__(self, folder: Path, config: str = "", database: Path | None = None) -> None:
        folder.mkdir(exist_ok=True)
        self.db, self.config, self.log = (
            database or folder / "station.db",
            folder / "station.conf",
            folder / "log",
        )
        self.port, self.token = free_port(), ""
        self.config.write_text(f"[web]\nwebhook_secret = {SECRET}\n{config}")

    def start(self) -> "Station":
        def ready() -> bool:
            assert self.process and self.process.poll() is None, self.log.read_text()
            return is_listening(self.port)

        self.launch(
            self.log, PROGRAM, "-c", self.config, "--db", self.db, "--listen", f"127.0.0.1:{self.port}"
        )
        wait_for(ready, step=0.01)
        return self

    def command(self, *arguments: Any, typed: str = "") -> "subprocess.CompletedProcess[str]":
        command = [str(part) for part in (PROGRAM, "-c", self.config, "--db", self.db, *arguments)]
        return subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)

    def call(self, method: str, path: str, body: Any = None, **headers: str) -> Answer:
        usual = {"Content-Type": "application/json", "Authorization": f"Bearer {self.token}"}
        return fetch(
            self.port,
            method,
            f"/api/{path}",
            body,
            usual | {k.replace("_", "-"): v for k, v in headers.items()},
        )

    def api(self, path: str, body: Any = None, method: str = "POST") -> Any:
        answer = self.call("GET" if body is None else method, path, body)
        assert answer.status == 200, answer.body
        return answer.json

    def post(self, message: Any, query: str = "") -> Answer:
        return fetch(self.port, "POST", "/webhook" + query, message, {"Authorization": f"Bearer {SECRET}"})

    def hear(self, *messages: Any) -> None:
        for message in messages:
            answer = self.post(message)
            assert answer.status == 200, answer.body

    def add_contact(self, name: str, channel: str = "hook", **more: Any) -> int:
        return int(self.api("contacts", {"name": name, "channel": channel, **more})["id"])

    def healthy(self) -> bool:
        return fetch(self.port, "GET", "/healthz").status == 200

    def sql(self, statement: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.db, timeout=30)) as db, db:
            return db.execute(statement, values).fetchall()

    def count(self, rows: str) -> int:
        return int(self.sql(f"SELECT count(*) FROM {rows}")[0][0])

    def settle(self) -> None:
        wait_for(lambda: not self.count("outbox WHERE state = 'pending'"), 90)


class Broker(Process):
    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        self.folder, self.port = folder, free_port()
        (folder / "mosquitto.conf").write_text(
            f"user root\npersistence true\npersistence_location {folder}/\n"
            "max_queued_messages 0\nset_tcp_nodelay true\n"
            f"log_type error\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self) -> "Broker":
        self.launch(
            self.folder / "mosquitto.log", find_tool("mosquitto"), "-c", self.folder / "mosquitto.conf"
        )
        wait_for(lambda: is_listening(self.port))
        return self

    def section(self, server: str = "chirpstack") -> str:
        return f"[mqtt]\nserver = {server}\nurl = mqtt://127.0.0.1:{self.port}\n"


class Influx(Process):
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        (folder / "influx.conf").write_text(
            f"reporting-enabled = false\nreporting-disabled = true\n"
            f'bind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n'
            f"[monitor]\nstore-enabled = false\n"
            f'[http]\nbind-address = "127.0.0.1:{self.port}"\nlog-enabled = false\n'
        )

    def start(self) -> "Influx":
        self.launch(self.folder / "influx.log", find_tool("influxd"), "-config", self.folder / "influx.conf")
        wait_for(lambda: is_listening(self.port))
        return self

    def query(self, text: str) -> list[Any]:
        answer = fetch(self.port, "POST", "/query?" + urllib.parse.urlencode({"db": "tusker", "q": text}))
        assert answer.status == 200 and "error" not in answer.json["results"][0], answer.body
        return list(answer.json["results"][0].get("series", []))


@dataclass
class Request(Answer):
    path: str
    time: float


class StandIn(ThreadingHTTPServer):
    """Gives the (status, body, headers) in `replies`, then `usual`. With status 0 it never answers."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[Request] = []
        self.replies: list[tuple[int, Any, dict[str, str]]] = []
        self.usual: tuple[int, Any, dict[str, str]] = (200, {"ok": True}, {})
        self.delay = 0.0
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A killed station resets its connections."""

    def use_tls(self, certificate: tuple[Path, Path]) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = self.url.replace("http", "https")

    def section(self, name: str = "hook", kind: str = "webhook") -> str:
        return f"[channel {name}]\ntype = {kind}\nurl = {self.url}\n"

    def got(self, count: int) -> list[Request]:
        wait_for(lambda: len(self.requests) >= count)
        return self.requests

    def stop(self) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def do_POST(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        if len(body) < size:
            raise ConnectionResetError
        status, reply, headers = self.server.replies.pop(0) if self.server.replies else self.server.usual
        self.server.requests.append(Request(status, body, self.headers, self.path, time.time()))
        time.sleep(self.server.delay)
        if status == 0:
            self.server.closing.wait()
            raise ConnectionResetError
        data = b"" if status == 204 else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PATCH = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass


def open_browser() -> Any:
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = find_tool("chromium") or ""
    for flag in [
        "headless=new",
        "no-sandbox",
        "disable-gpu",
        "disable-dev-shm-usage",
        "no-proxy-server",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "window-size=1280,900",
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(find_tool("chromedriver")))
