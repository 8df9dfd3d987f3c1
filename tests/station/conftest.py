import base64
import itertools
import json
import sqlite3
from contextlib import closing

import pytest
from servers import Broker, StandIn, Station, find_tool, wait_for, write_certificate
from uplinks import topic_of


@pytest.fixture
def need():
    def check(*tools):
        for tool in tools:
            if not find_tool(tool):
                pytest.skip(f"{tool} is not installed")

    return check


@pytest.fixture
def make_station(tmp_path):
    """Stations must end cleanly, which under the sanitizers also means without a leak."""
    stations = []

    def make(config="", **more):
        stations.append(Station(tmp_path / f"station{len(stations)}", config, **more))
        return stations[-1]

    yield make
    endings = [station.stop() for station in stations]
    assert not any(endings), [station.log.read_text() for station in stations]


@pytest.fixture
def make_service():
    services = []

    def make():
        services.append(StandIn())
        return services[-1]

    yield make
    for service in services:
        service.stop()


@pytest.fixture
def hook(make_service):
    return make_service()


@pytest.fixture
def station(make_station, hook):
    return make_station(hook.section()).start()


@pytest.fixture
def make_broker(tmp_path, need):
    need("mosquitto")
    brokers = []

    def make(*settings):
        brokers.append(Broker(tmp_path, *settings))
        return brokers[-1].start()

    yield make
    for broker in brokers:
        broker.stop()


@pytest.fixture
def broker(make_broker):
    return make_broker()


@pytest.fixture
def connect():
    """An MQTT client that has subscribed to `topic`, with the messages in .inbox."""
    mqtt = pytest.importorskip("paho.mqtt.client")
    clients = []

    def make(broker, topic="unused", prepare=lambda client: None):
        client, subscribed = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), []
        clients.append(client)
        client.inbox = []
        client.on_connect = lambda *_: client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _client, _data, message: client.inbox.append(message)
        client.uplink = lambda m, qos=1: client.publish(topic_of(m), json.dumps(m), qos).wait_for_publish(30)
        prepare(client)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        wait_for(lambda: subscribed)
        return client

    yield make
    for client in clients:
        client.disconnect()
        client.loop_stop()


@pytest.fixture
def make_certificate(tmp_path, need):
    need("openssl")
    return lambda name: write_certificate(tmp_path, name)


@pytest.fixture
def certificate(make_certificate):
    return make_certificate("certificate")


@pytest.fixture
def make_map(tmp_path):
    """An MBTiles file of the tiles around the tests' nodes. Each is a green pixel, and ends with its key."""
    green = base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGM48XAfAATcAmhDSQt1AAAAAElFTkSuQmCC"
    )

    def make(tile=green, zooms=(0, 1)):
        with closing(sqlite3.connect(tmp_path / "map.mbtiles")) as db, db:
            db.execute(
                "CREATE TABLE metadata AS SELECT 'attribution' AS name, '<a href=x>Map makers</a>' AS value"
            )
            db.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
            for zoom, east, north in itertools.product(zooms, range(-2, 3), range(-2, 3)):
                key = zoom, int(0.7595 * 2**zoom) + east, int(0.5767 * 2**zoom) + north
                if min(key) >= 0 and max(key[1:]) < 2**zoom:
                    db.execute("INSERT INTO tiles VALUES (?, ?, ?, ?)", (*key, tile + b"%d %d %d" % key))
        return tmp_path / "map.mbtiles"

    return make
