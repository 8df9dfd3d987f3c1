"""Takes the manual's pictures of the dashboard: python tests/station/manual_pictures.py docs

The site is examples/valley, and the elephants are rendered and seen by simulated nodes."""

import base64
import csv
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from browser import PHONE, Page
from PIL import Image
from servers import PROGRAM, SOURCE, StandIn, Station, open_browser
from uplinks import status, tts, visit_alert

VALLEY = SOURCE / "examples/valley"
AT_ONCE = "quiet = 1s\n"  # or a station that has just started would be in doubt


def simulated_pictures(folder):
    """The picture packets of each node's first visit."""
    command = [PROGRAM.with_name("tusker"), "simulate", SOURCE / "models/elephant.tflite", "--nodes", "3"]
    options = ["--events", "0", "--inference-ms", "100", "--uplinks", folder / "uplinks"]
    subprocess.run(command + options, check=True, capture_output=True)
    packets = {}
    for message in map(json.loads, (folder / "uplinks").read_text().splitlines()):
        payload = base64.b64decode(message.get("uplink_message", {}).get("frm_payload", ""))
        if payload[:2] == b"\x17\0":
            packets.setdefault(message["end_device_ids"]["dev_eui"], []).append(payload)
    return list(packets.values())


def set_up(station):
    nodes = list(csv.DictReader((VALLEY / "nodes.csv").open()))
    station.api("import/nodes", (VALLEY / "nodes.csv").read_text())
    for row in csv.DictReader((VALLEY / "contacts.csv").open()):
        village = f"Village {row['name'][9]}" if row["role"] == "villager" else ""
        station.api("contacts", row | {"village": village, "language": "en"})

    def hear(number, *payloads):
        for message in (tts(number, payload) for payload in payloads):
            message["end_device_ids"]["dev_eui"] = nodes[number]["eui"]
            station.hear(message)

    for number in range(len(nodes)):
        hear(number, status())
    return hear


def shoot(page, file, width, height, scale=1.5):
    size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    time.sleep(3)  # for the pictures and the map to be drawn
    Image.open(io.BytesIO(page.browser.get_screenshot_as_png())).convert("RGB").quantize(256).save(
        file, optimize=True
    )


def play(page, hear, pictures, out):
    station = page.station
    page.browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    hear(15, visit_alert(0, age=20 * 3600))
    page.open("", PHONE)
    page.browser.find_element("id", "sound").click()
    shoot(page, out / "ranger-quiet.png", PHONE, 720)
    station.stop()
    station.config.write_text(station.config.read_text().replace(AT_ONCE, ""))
    station.start()
    for number, minutes, packets in zip((2, 4, 6), (9, 5, 0), pictures, strict=True):
        hear(number, visit_alert(0, age=60 * minutes), *packets)
    station.settle()
    shoot(page, out / "ranger-alert.png", PHONE, 720)
    page.press("Acknowledge")
    page.shows("acknowledged")
    page.run("document.querySelector('.map').scrollIntoView(); scrollBy(0, -20)")
    shoot(page, out / "ranger-map.png", PHONE, 720)
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    page.open("nodes")
    page.open("")
    shoot(page, out / "dashboard.png", 1280, 800, 1)


def main(out):
    with tempfile.TemporaryDirectory() as scratch, open_browser() as browser:
        service = StandIn()
        config = f"[alerts]\n{AT_ONCE}" + service.section("sms") + service.section("chat")
        station = Station(Path(scratch), config).start()
        try:
            browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
            play(Page(browser, station), set_up(station), simulated_pictures(Path(scratch)), out)
        finally:
            station.stop()
            service.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
