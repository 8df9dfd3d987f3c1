"""The peer: paho-mqtt, decoding uplinks and writing them to InfluxDB.

It acknowledges a message on receipt, before it is stored, which only helps it.
Usage: peer.py BROKER_PORT INFLUX_PORT BATCH COUNT. It ends when COUNT uplinks are stored.
"""

import base64
import http.client
import json
import struct
import sys
import time
from datetime import datetime
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties


def to_line(uplink: dict[str, Any]) -> str:
    data, radio = base64.b64decode(uplink["data"]), uplink["rxInfo"][0]
    if data[0] == 0x11:
        kind, fields = "alert", f"confidence={data[3] / 255},sightings={data[8]}"
    else:
        battery, temperature, faults = struct.unpack_from(">BbB", data, 1)
        kind, fields = "status", f"battery_mv={battery * 20},temperature_c={temperature},faults={faults}"
    nanoseconds = int(datetime.fromisoformat(uplink["time"]).timestamp() * 1e9)
    signal = f"rssi={radio['rssi']},snr={radio['snr']}"
    return f"{kind},eui={uplink['deviceInfo']['devEui']} {fields},{signal} {nanoseconds}"


def subscribe(client: mqtt.Client, *_: Any) -> None:
    client.subscribe("application/+/device/+/event/up", 1)


def leave(client: mqtt.Client, *_: Any) -> None:
    client.disconnect()


def main(broker_port: int, influx_port: int, batch: int, count: int) -> None:
    influx = http.client.HTTPConnection("127.0.0.1", influx_port)
    lines: list[str] = []
    started = 0.0

    def on_message(client: mqtt.Client, _data: Any, message: mqtt.MQTTMessage) -> None:
        nonlocal count, started
        started = started or time.monotonic()
        lines.append(to_line(json.loads(message.payload)))
        count -= 1
        if len(lines) == batch or count == 0:
            influx.request("POST", "/write?db=tusker", "\n".join(lines).encode())
            response = influx.getresponse()
            assert response.status == 204, response.read()
            response.read()
            lines.clear()
        if count == 0:
            print(time.monotonic() - started)
            client.disconnect()

    client = mqtt.Client(CallbackAPIVersion.VERSION2, "peer", protocol=mqtt.MQTTv5)
    client.on_message = on_message
    if count == 0:  # only opens the session
        client.on_connect = subscribe
        client.on_subscribe = leave
    make_properties: Any = Properties  # paho gives it no types
    properties = make_properties(PacketTypes.CONNECT)
    properties.SessionExpiryInterval = 0 if count else 3600
    properties.ReceiveMaximum = 2000
    client.connect("127.0.0.1", broker_port, clean_start=False, properties=properties)
    client.loop_forever()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
