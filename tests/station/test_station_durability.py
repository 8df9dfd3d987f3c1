"""Every acknowledged uplink is stored once, and every due warning goes out, whatever befalls the station."""

import http.client
import itertools
import json
import random
import resource
import subprocess
import threading
import time

import pytest
from servers import wait_for
from uplinks import alert, chirpstack, eui, status, topic_of


class Load:
    """Sends numbered uplinks. Every fourth is an alert from a node of its own."""

    def __init__(self, station, client):
        self.station, self.client = station, client
        self.numbers, self.posted, self.published = itertools.count(1), [], {}
        self.running = True
        self.threads = [threading.Thread(target=job, daemon=True) for job in (self.post, self.publish)]
        for thread in self.threads:
            thread.start()

    def next(self):
        time.sleep(0.004)
        number = next(self.numbers)
        return number, chirpstack(number, alert(), number) if number % 4 == 0 else chirpstack(
            1, status(), number
        )

    def post(self):
        while self.running:
            number, message = self.next()
            for _ in range(2):  # some deliveries come twice
                try:
                    if self.station.post(message).status == 200:
                        self.posted.append(number)
                except (OSError, http.client.HTTPException):
                    pass

    def publish(self):
        while self.running:
            number, message = self.next()
            if self.client.is_connected():
                self.published[number] = self.client.publish(topic_of(message), json.dumps(message), 1)

    def finish(self, hook):
        enough = len(self.posted) + 20, len(self.published) + 20
        wait_for(lambda: len(self.posted) > enough[0] and len(self.published) > enough[1], 90)
        self.running = False
        for thread in self.threads:
            thread.join()
        published = [
            number for number, info in self.published.items() if info.rc == 0 and info.is_published()
        ]
        acknowledged = set(self.posted + published)
        station = self.station
        wait_for(
            lambda: acknowledged <= {number for (number,) in station.sql("SELECT counter FROM events")},
            90,
            0.3,
        )
        station.settle()
        assert station.sql("SELECT counter FROM events GROUP BY 1 HAVING count(*) > 1") == []
        assert station.sql("PRAGMA integrity_check") == [("ok",)]
        warned = {request.json["eui"] for request in hook.requests if request.json["kind"] == "warning"}
        assert {eui(number) for number in acknowledged if number % 4 == 0} <= warned
        print(f"{len(set(self.posted))} uplinks by webhook, {len(published)} by MQTT, {len(warned)} warnings")
        assert published


@pytest.fixture
def start_load(make_station, hook, broker, connect):
    def start(**more):
        station = make_station(hook.section() + broker.section(), **more).start()
        station.add_contact("Village")
        station.add_contact("Workshop", role="maintainer")
        wait_for(station.healthy)
        return station, Load(station, connect(broker))

    return start


def fail_to_store(station, load, fill, free):
    fill()
    wait_for(lambda: station.post(chirpstack(1, status(), next(load.numbers))).status == 503, 60, 0)
    time.sleep(1)
    station.stop(kill=True)  # loses what it held in memory, which it must not have acknowledged
    free()
    station.start()


def test_200_kills_a_broker_restart_and_a_full_disk(start_load, broker, hook):
    station, load = start_load()
    chance = random.Random(1)
    for kill in range(200):
        time.sleep(chance.uniform(0, 0.08))
        station.stop(kill=True)
        station.start()
        if kill == 100:
            broker.stop()
            broker.start()
    wait_for(station.healthy)

    def limit(size):
        resource.prlimit(station.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    fail_to_store(station, load, lambda: limit(1), lambda: None)
    wait_for(station.healthy)
    limit(1)
    wait_for(lambda: not station.healthy())
    limit(resource.RLIM_INFINITY)
    wait_for(station.healthy)
    load.finish(hook)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_warnings_go_on_when_a_real_disk_fills(small_disk, start_load, hook):
    station, load = start_load(database=small_disk / "station.db")
    filler = small_disk / "filler"

    def fill():
        with pytest.raises(OSError, match="No space"), filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))

    fill()
    wait_for(lambda: any(request.json["kind"] == "disk" for request in hook.requests))
    station.hear(chirpstack(999999, alert(), 0))
    wait_for(lambda: any(request.json["eui"] == eui(999999) for request in hook.requests))
    assert "disk is full" in str(station.api("overview")["problems"])
    fail_to_store(station, load, fill, filler.unlink)
    load.finish(hook)
