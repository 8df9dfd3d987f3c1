"""Messages as nodes and network servers send them."""

import base64
import itertools
import struct
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
_counters: dict[int, "itertools.count[int]"] = {}
_sequences = itertools.count(1)


def eui(node: int) -> str:
    return f"70B3D57ED0{node:06X}"


def alert(sequence: int | None = None, age: int = 0, sightings: int = 1, restarted: bool = False) -> bytes:
    sequence = next(_sequences) % 65536 if sequence is None else sequence
    head = struct.pack(">BHBB", 0x11, sequence, 237, 0x23)
    return head + age.to_bytes(3, "big") + bytes([sightings, 0, restarted])


def visit_alert(key: int, confidence: int = 237, age: int = 0) -> bytes:
    """The first of a visit, from a node that reports ends and sends pictures."""
    return struct.pack(">BHBB", 0x11, key, confidence, 0x23) + age.to_bytes(3, "big") + bytes([1, 0, 2])


def picture(key: int, code: bytes, boxes: Sequence[tuple[int, int, int, int]] = ()) -> list[bytes]:
    corners = (x0 // 2 << 18 | y0 << 12 | x1 // 2 << 6 | y1 for x0, y0, x1, y1 in boxes)
    stream = bytes([len(boxes)]) + b"".join(bits.to_bytes(3, "big") for bits in corners) + code
    return [bytes([0x17, key % 256, at // 2]) + stream[at : at + 48] for at in range(0, len(stream), 48)]


def status(millivolts: int = 3700, faults: int = 0) -> bytes:
    return struct.pack(">BBbBHBBBH", 0x12, millivolts // 20, 24, faults, 12, 0, 2, 0, 0xBEEF)


def receipt(request: int, accepted: bool = True, holdoff: int = 600) -> bytes:
    return struct.pack(">BBBHBHH", 0x13, request, accepted, 0, 5, holdoff, 1440)


def _stamp(when: float | None) -> str:
    return datetime.fromtimestamp(when or time.time(), UTC).isoformat(timespec="microseconds")


def _count(node: int, counter: int | None) -> int:
    return next(_counters.setdefault(node, itertools.count(1))) if counter is None else counter


def tts(
    node: int,
    payload: bytes,
    counter: int | None = None,
    when: float | None = None,
    port: int = 42,
    session: str = "AZV8c2VyaWFsMDAwMDAwMQ==",
) -> Json:
    stamp = _stamp(when).replace("+00:00", "551Z")
    uplink = {
        "session_key_id": session,
        "f_port": port,
        "f_cnt": _count(node, counter),
        "frm_payload": base64.b64encode(payload).decode(),
        "rx_metadata": [
            {"gateway_ids": {"gateway_id": "ridge", "eui": "B827EBFFFE00AA01"}, "rssi": -109, "snr": -4.25},
            {"gateway_ids": {"gateway_id": "mast"}, "rssi": -90 - node % 20},
        ],
        "settings": {
            "data_rate": {"lora": {"bandwidth": 125000, "spreading_factor": 10}},
            "frequency": "865402500",
        },
        "received_at": stamp,
    }
    ids = {"device_id": f"fence-{node}", "application_ids": {"application_id": "herd"}, "dev_eui": eui(node)}
    return {
        "end_device_ids": ids,
        "received_at": stamp,
        "uplink_message": {k: v for k, v in uplink.items() if v},
    }


def chirpstack(
    node: int, payload: bytes, counter: int | None = None, when: float | None = None, port: int = 42
) -> Json:
    return {
        "deduplicationId": str(uuid.uuid4()),
        "time": _stamp(when),
        "deviceInfo": {
            "applicationId": "a4d2e810",
            "deviceName": f"fence-{node}",
            "devEui": eui(node).lower(),
            "tags": {},
        },
        "devAddr": "01c94e2a",
        "adr": True,
        "dr": 2,
        "fCnt": _count(node, counter),
        "fPort": port,
        "confirmed": False,
        "data": base64.b64encode(payload).decode(),
        "rxInfo": [{"gatewayId": "b827ebfffe00aa01", "uplinkId": 50211, "rssi": -101, "snr": 6.5}],
        "txInfo": {
            "frequency": 865402500,
            "modulation": {"lora": {"bandwidth": 125000, "spreadingFactor": 10}},
        },
    }


def topic_of(message: Json) -> str:
    if "deviceInfo" in message:
        return f"application/a4d2e810/device/{message['deviceInfo']['devEui']}/event/up"
    return f"v3/herd@ttn/devices/{message['end_device_ids']['device_id']}/up"
