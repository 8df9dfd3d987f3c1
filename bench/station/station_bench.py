"""Measures the station's throughput beside its peer, its alert latency, its pages and its memory."""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests/station"))
from servers import Broker, Influx, StandIn, Station, open_browser, wait_for, write_certificate  # noqa: E402
from uplinks import alert, chirpstack, eui, status, topic_of  # noqa: E402

NODES = 1000
RUNS = 7
MONTH = time.strftime("%Y-%m", time.localtime(time.time() - 31 * 86400))
PAGES = {
    "": ["events?limit=30", "nodes", "reach", *(f"visits/{10950 - n}/picture" for n in range(6))],
    "sightings": ["visits?limit=10", *(f"visits/{10950 - n}/picture" for n in range(10))],
    "sightings/2190": ["incidents/2190", "nodes"],
    "nodes": ["nodes", "gateways"],
    f"nodes/{eui(7)}": [f"nodes/{eui(7)}", f"nodes/{eui(7)}/events?limit=300", f"nodes/{eui(7)}/events"],
    "activity": ["activity"],
    f"activity/{MONTH}": [f"report/{MONTH}"],
    "contacts": ["contacts?limit=31", "villages", "joins"],
    "log/incidents": ["incidents"],
    "log/messages": ["messages"],
    "log/inbox": ["inbox"],
    "log/audit": ["audit"],
    "log/events": ["events"],
    "log/undecoded": ["undecoded"],
    "account": ["accounts"],
}
OPEN_PAGE = """const [hash, done] = arguments, main = document.querySelector('main');
const start = performance.now();
new MutationObserver((_, observer) => {
  if (main.dataset.ready !== hash) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
}).observe(main, {attributes: true});
location.hash = hash;"""


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def report_memory(station: Station) -> None:
    kilobytes = Path(f"/proc/{station.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    print(f"  peak resident memory {int(kilobytes) * 1024 / 1e6:.0f} MB")


def connect(stack: ExitStack, broker: Broker) -> mqtt.Client:
    client = mqtt.Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(500)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    stack.callback(client.loop_stop)
    stack.callback(client.disconnect)
    return client


def publish(client: mqtt.Client, message: dict[str, Any]) -> mqtt.MQTTMessageInfo:
    return client.publish(topic_of(message), json.dumps(message), 1)


def backlog(client: mqtt.Client, count: int) -> None:
    """Leaves uplinks with the broker, a tenth of them alerts, so that no publisher competes for the CPU."""
    for i in range(count):
        sent = publish(client, chirpstack(i % NODES, alert() if i % 10 == i // NODES % 10 else status()))
        if i % 400 == 0 or i == count - 1:
            sent.wait_for_publish()


def ready_station(stack: ExitStack, folder: Path, broker: Broker, hook: StandIn, spacing: float) -> Station:
    station = Station(folder, broker.section() + hook.section()).start()
    stack.callback(station.stop)
    rows = [f"{eui(i)},Fence {i},{26 + i // 40 * spacing},{93 + i % 40 * spacing}" for i in range(NODES)]
    station.api("import/nodes", "\n".join(["eui,name,lat,lon", *rows]))
    wait_for(station.healthy)
    return station


def drain_station(folder: Path, broker: Broker, client: mqtt.Client, count: int) -> tuple[float, float]:
    with ExitStack() as stack:
        hook = StandIn()
        stack.callback(hook.stop)
        station = ready_station(stack, folder, broker, hook, 0.01)
        station.add_contact("Village", latitude=26.1, longitude=93.1, radius_km=3)
        station.stop()
        backlog(client, count)
        started = time.monotonic()
        station.start()
        with closing(sqlite3.connect(station.db)) as db:
            wait_for(lambda: db.execute("SELECT max(id) FROM events").fetchone()[0] == count, 600, 0.01)
        result = time.monotonic() - started, cpu_seconds(station.pid)
        report_memory(station)
        return result


def drain_peer(
    broker: Broker, influx: Influx, client: mqtt.Client, count: int, batch: int
) -> tuple[float, float]:
    command = [sys.executable, str(HERE / "peer.py"), str(broker.port), str(influx.port), str(batch)]
    subprocess.run([*command, "0"], check=True)
    backlog(client, count)
    before = sum(os.times()[2:4]) + cpu_seconds(influx.pid)
    seconds = float(subprocess.check_output([*command, str(count)]))
    return seconds, sum(os.times()[2:4]) + cpu_seconds(influx.pid) - before


def throughput(folder: Path, count: int = 40000) -> None:
    rates: dict[str, list[tuple[float, float]]] = {}
    with ExitStack() as stack:
        influx = Influx(folder).start()
        stack.callback(influx.stop, True)
        influx.query("CREATE DATABASE tusker")
        for turn in range(3):
            for name, size, batch in [
                ("tusker-station", count, 0),
                ("paho, 5000 a write", count, 5000),
                ("paho, 1 a write", 2000, 1),
            ]:
                with ExitStack() as run:
                    place = folder / f"run-{turn}-{batch}"
                    place.mkdir()
                    broker = Broker(place).start()
                    run.callback(broker.stop, True)
                    client = connect(run, broker)
                    seconds, cpu = (
                        drain_peer(broker, influx, client, size, batch)
                        if batch
                        else drain_station(place, broker, client, size)
                    )
                    rates.setdefault(name, []).append((size / seconds, cpu / size * 1e6))
    for name, runs in rates.items():
        rate, cpu = (statistics.median(column) for column in zip(*runs, strict=True))
        print(
            f"  {name:20} {rate:7.0f} uplinks/s {[round(run[0]) for run in runs]}, {cpu:.0f} us of CPU each"
        )


def latency(folder: Path) -> None:
    """Every other uplink starts an incident. The time runs from the publisher to the service."""
    with ExitStack() as stack:
        broker, hook = Broker(folder).start(), StandIn()
        stack.callback(broker.stop, True)
        stack.callback(hook.stop)
        station = ready_station(stack, folder, broker, hook, 0.1)
        station.add_contact("Office", role="ranger")
        client, sent, start = connect(stack, broker), {}, time.time()
        for i in range(2 * NODES):
            time.sleep(max(0, start + i / 100 - time.time()))
            if i % 2:
                sent[eui(i // 2)] = time.time()
            publish(client, chirpstack(i // 2, alert() if i % 2 else status()))
        delays = sorted(1000 * (request.time - sent[request.json["eui"]]) for request in hook.got(NODES))
        print(f"  {NODES} alerts at 100 uplinks/s: median {delays[NODES // 2]:.1f} ms,", end=" ")
        print(f"99% within {delays[NODES * 99 // 100]:.1f} ms, slowest {delays[-1]:.1f} ms")
        report_memory(station)


def crowd(folder: Path, count: int = 2000) -> None:
    """One sighting, with everyone in range, on a service that speaks TLS and takes a second for each."""
    with ExitStack() as stack:
        hook, pem = StandIn(), write_certificate(folder, "service")
        stack.callback(hook.stop)
        hook.delay = 1
        hook.use_tls(pem)
        station = Station(folder, f"{hook.section()}ca_file = {pem[0]}").start()
        stack.callback(station.stop)
        station.api("import/contacts", "name,channel\n" + "".join(f"V{n},hook\n" for n in range(count)))
        start = time.time()
        station.hear(chirpstack(1, alert()))
        station.settle()
        last = max(request.time for request in hook.requests) + hook.delay
        print(f"  {len(hook.requests)} warned in {last - start:.1f} s")
        report_memory(station)


def time_calls(station: Station, paths: list[str]) -> float:
    start = time.monotonic()
    assert all(station.call("GET", path).status == 200 for path in paths)
    return 1000 * (time.monotonic() - start)


def spread(times: Sequence[float]) -> str:
    return f"{statistics.median(times):.0f} ({max(times):.0f})"


def serve(station: Station, paths: list[str]) -> str:
    """All of a page's calls, one after another: their time, and the station's mean CPU time for them."""
    before = cpu_seconds(station.pid)
    times = [time_calls(station, ["overview", *paths]) for _ in range(RUNS)]
    return f"{spread(times):>12} {1000 * (cpu_seconds(station.pid) - before) / RUNS:8.0f}"


def draw(browser: Any, page: str) -> tuple[float, float]:
    """From a change of page to its first frame: the time, and the CPU time of Chromium's main thread."""

    def thread_ms() -> float:
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return float(next(1000 * metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))

    before = thread_ms()
    return browser.execute_async_script(OPEN_PAGE, f"#/{page}"), thread_ms() - before


def pages(folder: Path) -> None:
    station = Station(folder)
    station.command("password", typed="for the benchmark")
    with closing(sqlite3.connect(station.db)) as db:
        db.executescript((HERE / "history.sql").read_text())
    os.sync()
    with ExitStack() as stack:
        stack.callback(station.start().stop)
        station.token = station.api("login", {"password": "for the benchmark"})["token"]
        browser = open_browser()
        stack.callback(browser.quit)
        browser.get(f"http://127.0.0.1:{station.port}/icon.svg")
        browser.execute_script("localStorage.setItem('tusker-token', arguments[0])", station.token)
        browser.get(f"http://127.0.0.1:{station.port}/#/log")
        wait_for(lambda: browser.execute_script("return document.querySelector('main').dataset.ready"))
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        drawn = [[draw(browser, page) for page in PAGES] for _ in range(RUNS)]
        browser.get("about:blank")
        headings = f"{'served':>12} {'its CPU':>8} {'drawn':>12} {'its CPU':>10}"
        print(f"  {f'median (slowest) of {RUNS}, ms':26} {headings}")
        for (page, paths), shown in zip(PAGES.items(), zip(*drawn, strict=True), strict=True):
            wall, cpu = zip(*shown, strict=True)
            print(f"  /{page:25} {serve(station, paths)} {spread(wall):>12} {spread(cpu):>10}")
        print(f"  {'a year of activity':26} {serve(station, ['activity?nights=365'])}")
        everyone = station.call("GET", "export/contacts").body
        started = time.monotonic()
        assert station.api("import/contacts?preview=1", everyone)["updated"] == 5000
        print(f"  a preview of importing all contacts: {time.monotonic() - started:.1f} s")
        print(f"  exporting all verdicts: {time_calls(station, ['verdicts']) / 1000:.0f} s")
        report_memory(station)


def main() -> None:
    parts: dict[str, Any] = {"throughput": throughput, "latency": latency, "crowd": crowd, "pages": pages}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=list(parts), help="default: all")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        print(f"{name}, with a load average of {os.getloadavg()[0]:.1f}:", flush=True)
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # a real disk, so that syncing costs
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
