import itertools
import json
import os
import shutil
import subprocess
import time
from urllib.parse import urlencode

import pytest
from browser import PHONE, Page
from servers import PROGRAM, SECRET, SOURCE, fetch, find_tool, open_browser, wait_for
from uplinks import alert, eui, picture, receipt, status, tts, visit_alert

pytest.importorskip("selenium")
pytestmark = pytest.mark.skipif(not find_tool("chromedriver"), reason="chromium-driver is not installed")
NAMES = ["<script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "=1+1", "'; DROP"]


def told(hook, address):
    return [request.json["kind"] for request in hook.requests if request.json.get("to") == address]


@pytest.fixture(scope="module")
def browser():
    driver = open_browser()
    yield driver
    driver.quit()


@pytest.fixture
def page(browser, make_station, hook):
    station = make_station(f"{hook.section()}[downlink]\nurl = {hook.url}\ntoken = key").start()
    browser.get_log("browser")
    yield Page(browser, station)
    faults = [
        entry for entry in browser.get_log("browser") if entry["source"] not in ("network", "recommendation")
    ]
    browser.get("about:blank")
    assert not faults


def test_an_incident_appears_and_is_dealt_with(page, hook):
    page.station.add_contact("Village")
    page.station.add_contact("Office", role="ranger", ask_first=True)
    page.open("", PHONE)
    page.shows("No sighting so far")
    page.station.hear(tts(1, alert()))
    page.shows("Elephant at fence-1")
    page.shows("Villagers are warned at")
    page.press("Confirm and warn")
    wait_for(lambda: told(hook, "Village") == ["warning"])
    page.shows("acknowledged")
    page.press("Cattle")
    page.press("Mark false")
    page.shows("No sighting so far")
    page.open("activity")
    page.shows("fence-1")
    assert page.run(
        "return Object.values(Chart.instances).map(c => Math.max(...c.data.datasets.at(-1).data))"
    ) == [1, 1]
    page.open("sightings", PHONE)
    page.press("Undo false alarm")
    wait_for(lambda: told(hook, "Village") == ["warning", "false_alarm", "warning"])
    page.station.stop()
    page.shows("cannot be reached")


def test_from_a_simulated_elephant_to_an_adapted_model(page, tmp_path):
    def tusker(*arguments):
        environment = os.environ | {"TUSKER_WEBHOOK_SECRET": SECRET, "OMP_NUM_THREADS": "1"}
        return subprocess.run(
            [tool, *arguments], env=environment, check=True, capture_output=True, text=True
        ).stdout

    tool, model = PROGRAM.with_name("tusker"), SOURCE / "models/elephant.tflite"
    if not tool.exists():
        pytest.skip("tusker is not built")
    webhook = f"http://127.0.0.1:{page.station.port}/webhook"
    tusker(
        "simulate",
        model,
        "--nodes",
        "9",
        "--herds",
        "2",
        "--events",
        "0",
        "--inference-ms",
        "100",
        "--webhook",
        webhook,
    )
    page.open("sightings", PHONE)
    shown = "return [...document.querySelectorAll('.picture img')].map(i => [i.naturalWidth, i.width > 300])"
    wait_for(lambda: page.run(shown)[:4] == [[80, True]] * 4)
    pictured = [
        visit for visit in page.station.api("visits?limit=10")["visits"] if visit["picture_bytes"] >= 96
    ]
    for visit in pictured[:4]:
        page.press("Elephant", f"#visit-{visit['id']}")
        if not visit["ended"] and visit["audience"] != "all":
            page.press("Warn villagers")
        wait_for(lambda visit=visit: page.station.count(f"verdicts WHERE visit = {visit['id']}"))
    page.download("Export verdicts", tmp_path / "tusker-verdicts.zip")
    data, adapted = tmp_path / "data", tmp_path / "site.tflite"
    shutil.unpack_archive(tmp_path / "tusker-verdicts.zip", data)
    assert [path.parent.name for path in data.glob("*/*.png")] == ["elephant"] * 4
    tusker("adapt", model, tmp_path / "tusker-verdicts.zip", "-o", adapted, "--steps", "10")
    assert adapted.read_bytes() != model.read_bytes()
    assert "elephant" in [row["label"] for row in json.loads(tusker("run", adapted, data, "--json"))]


def test_from_a_villagers_text_to_a_warning(browser, make_station, hook):
    station = make_station(f"{hook.section('sms')}incoming_secret = {SECRET}").start()
    page, newcomer, neighbour, far = Page(browser, station), "+915550000001", "+915550000002", "+915550000003"

    def text(words):
        form = urlencode({"from": newcomer, "text": words})
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        assert fetch(station.port, "POST", f"/incoming/sms?secret={SECRET}", form, kind).status < 300

    station.add_contact("Office", "sms", role="ranger")
    station.add_contact("Neighbour", "sms", address=neighbour, village="Ford", position="26.6, 93.4")
    station.add_contact("Far", "sms", address=far, village="Hill", position="26.8, 93.4")
    page.open("", PHONE)
    text("JOIN Newcomer, ford")
    page.shows("1 person asked to join")
    page.open("contacts", PHONE)
    page.press("Approve")
    page.press("Add")
    wait_for(lambda: told(hook, newcomer) == ["joining", "welcome"])

    text(f"Elephant {NAMES[1]}")
    page.open("", PHONE)
    page.shows(f"Reported by Newcomer: “Elephant {NAMES[1]}”")
    page.shows("Villagers have not been warned")
    station.settle()
    assert told(hook, "Office")[-1] == "report" and not told(hook, neighbour)
    page.press("Confirm")
    page.press("Warn villagers")
    wait_for(lambda: told(hook, neighbour) == ["warning"])

    page.open("contacts", PHONE)
    page.press("Write")
    browser.find_element("name", "text").send_keys("Stay in. " * 18)
    page.shows("2 SMS parts for each person")
    page.press("Send")
    wait_for(lambda: told(hook, neighbour) == ["warning", "notice"])
    page.open("log/inbox", PHONE)
    page.shows(NAMES[1])
    assert not told(hook, far) and page.run("return !window.ran")


def test_boxes_lie_over_the_picture(page):
    page.station.hear(tts(1, visit_alert(1)), tts(1, picture(1, bytes(44), boxes=[(20, 15, 60, 45)])[0]))
    page.open("", PHONE)
    script = """const [picture, box] = ['.picture img', '.box']
                    .map(name => document.querySelector(name)?.getBoundingClientRect());
                return box && [box.left - picture.left, box.width, box.top - picture.top, box.height]
                    .map(length => Math.round(80 * length / picture.width));"""
    assert wait_for(lambda: page.run(script)) == [20, 40, 15, 30]


def test_green_needs_evidence(browser, make_station, hook):
    page = Page(browser, make_station(f"[alerts]\nquiet = 1s\n{hook.section()}").start())

    def state(text, tone):
        script = "dispatchEvent(new Event('refresh'));"
        script += "const state = document.getElementById('state'); return [state.innerText, state.className]"
        wait_for(lambda: page.run(script) == [text, tone], step=0.2)

    page.station.add_contact("Office", role="ranger")
    page.open("", PHONE)
    state("No nodes", "warn")
    page.station.api(f"nodes/{eui(1)}", {}, "PUT")
    state("0 of 1 watch", "warn")
    page.station.hear(tts(1, status()))
    state("Watching", "good")
    page.station.hear(tts(1, status(faults=1)))
    state("1 problem", "warn")
    assert "safe" not in page.run("return document.body.innerText").lower()


def test_the_alarm_sounds_until_it_is_silenced_and_again_for_the_next(page):
    def tones():
        return page.run("return window.tones")

    page.open("", PHONE)
    page.run(
        "window.tones = 0; OscillatorNode.prototype.start = OscillatorNode.prototype.stop = () => tones++"
    )
    page.shows("turn the alarm sound on")
    page.browser.find_element("id", "sound").click()
    wait_for(lambda: page.run("return document.getElementById('sound').hidden"))
    assert tones() == 0
    page.station.hear(tts(1, alert()))
    wait_for(tones)
    page.press("Silence the alarm")
    so_far = tones()
    page.open("nodes", PHONE)
    assert tones() == so_far
    page.station.hear(tts(2, alert()))
    wait_for(lambda: tones() > so_far)


def test_a_ranger_reports_elephants_on_the_map(page, hook):
    page.station.api(f"nodes/{eui(1)}", {"name": "Ford", "position": "26.6, 93.4"}, "PUT")
    page.station.add_contact("Near", position="26.61, 93.4")
    page.station.add_contact("Far", position="26.7, 93.4")
    page.open("", PHONE)
    page.press("Report elephants")
    page.browser.find_element("class name", "map").click()
    page.submit("Warn villagers", place="the old mill")
    page.shows("Elephant reported at the old mill")
    page.station.settle()
    assert [(r.json["to"], "the old mill" in r.json["text"]) for r in hook.requests] == [("Near", True)]
    page.press("It has gone")
    page.press("End it")
    page.shows("No sighting since")
    wait_for(lambda: told(hook, "Near") == ["warning", "clear"])


def test_nodes_and_contacts_are_managed(page, hook, tmp_path):
    file = tmp_path / "nodes.csv"
    page.open("nodes")
    file.write_text(f"EUI;Name;Lat;Lon\r\n12;Ford;;\r\n{eui(1)};Ford;north;93,4\r\n")
    page.press("Import")
    page.submit("Check the file", file=str(file))
    page.shows("line 3")
    page.press("Close")
    file.write_text(f"EUI;Name;Lat;Lon\r\n{eui(1)};Ford;26,6;93,4\r\n")
    page.press("Import")
    page.submit("Check the file", file=str(file))
    page.shows("Added Ford")
    assert page.station.count("nodes") == 0
    page.press("Import")
    page.shows("not heard yet")
    page.station.hear(tts(1, status(3640)))
    page.open(f"nodes/{eui(1)}")
    page.shows("3.64 V")
    page.press("Settings")
    page.submit("Send", holdoff_s="900")
    page.shows("holdoff_s = 900")
    page.station.hear(tts(1, receipt(1, holdoff=900)))
    page.press("Mute")
    page.press("Mute")
    page.shows("muted until")
    page.shows("in effect")

    page.open("contacts")
    page.press("Add contact")
    page.submit("Save", name="Village", position="north")
    page.shows('"north" is not a position')
    page.submit("Save", position="26.6, 93.4", village="Ford")
    page.shows("3 km around")
    page.shows("no working node in reach")
    page.press("Test")
    page.shows("was accepted by hook")
    page.download("Export CSV", tmp_path / "tusker-contacts.csv")
    page.press("Remove")
    page.press("Remove")
    page.shows("Nobody is warned")


@pytest.mark.parametrize("width", [1280, PHONE])
def test_every_page_fits_and_keeps_names_as_text(page, width):
    for node, name in enumerate(NAMES):
        place = {"latitude": 26.6 + node / 10, "longitude": 93.4}
        page.station.api(f"nodes/{eui(node)}", {"name": name, **place}, "PUT")
        page.station.add_contact(name, village=name)
        page.station.hear(tts(node, status()), tts(node, alert()))
        page.station.post(name.encode())
    page.station.api("incidents/1/false", {})
    logs = [f"log/{name}" for name in ("incidents", "messages", "audit", "events", "undecoded")]
    for path in ["", "sightings", "sightings/1", "nodes", f"nodes/{eui(0)}", "activity", "contacts", *logs]:
        page.open(path, width)
        page.shows(NAMES[0] if path else NAMES[1])
        assert page.run("return !window.ran && !document.querySelector('main script, main img')")
        assert page.run("return document.documentElement.scrollWidth <= innerWidth"), path
    page.open("", width)
    page.press("Whole site")
    labels = page.run("return [...document.querySelectorAll('.leaflet-tooltip')].map(t => t.textContent)")
    assert all(any(label.startswith(name) for label in labels) for name in NAMES)
    assert page.run(
        "return performance.getEntriesByType('resource').every(r => r.name.startsWith(location.origin))"
    )
    page.open(f"activity/{time.strftime('%Y-%m')}", width)
    wait_for(lambda: NAMES[1] in page.run("return frames[0].document.body?.innerText ?? ''"))


def test_a_hundred_nodes_have_labels_that_do_not_overlap_on_the_offline_map(browser, make_station, make_map):
    page = Page(browser, make_station(f"mbtiles = {make_map(zooms=[12, 13])}").start())
    rows = [f"{eui(n)},Fence post {n},{26.6 + n // 25 / 50},{93.4 + n % 25 / 250}" for n in range(100)]
    page.station.api("import/nodes", "\n".join(["eui,name,lat,lon", *rows]))
    page.station.hear(tts(37, alert()))
    page.open("", PHONE)
    page.shows("Map makers")
    wait_for(lambda: page.run("return document.querySelector('img.leaflet-tile-loaded')?.naturalWidth"))
    script = """return [...document.querySelectorAll('.leaflet-tooltip')]
                    .map(label => ({text: label.textContent, ...label.getBoundingClientRect().toJSON()}))"""
    assert page.run(script)[0]["text"].startswith("Fence post 37 ")
    page.press("Whole site")
    labels = wait_for(lambda: len(found := page.run(script)) >= 6 and found)
    for a, b in itertools.combinations(labels, 2):
        assert (
            max(
                a["left"] - b["right"], b["left"] - a["right"], a["top"] - b["bottom"], b["top"] - a["bottom"]
            )
            >= 0
        )


def test_accounts(page):
    page.station.hear(tts(1, alert()))
    page.open("account", PHONE)
    page.press("Add account")
    page.submit("Add", name="Chief", password="correct horse")
    page.shows("Log in")
    page.submit("Log in", name="chief", password="wrong horse")
    page.shows("wrong name or password")
    page.submit("Log in", password="correct horse")
    page.press("Add account")
    page.submit("Add", name="Guest", password="another horse")
    page.shows("Guest")
    page.press("Log out")
    page.shows("Log in")
    page.submit("Log in", name="Guest", password="another horse")
    page.shows("You are Guest")
    for path in ["sightings", "nodes", f"nodes/{eui(1)}", "activity", "log", ""]:
        page.open(path, PHONE)
        assert page.run("return !document.querySelector('main button:not(.leaflet-control)')"), path
    page.shows("Elephant at fence-1")


def test_tiles_are_optional(browser, make_station, hook):
    station = make_station(f"tiles = {hook.url}/{{z}}/{{x}}/{{y}}.png\ntiles_credit = <b>Maps</b>").start()
    page = Page(browser, station)
    page.open("")
    page.shows("<b>Maps</b>")
    assert hook.got(1)[0].path.endswith(".png")


def test_another_site_in_the_browser_gets_nothing(page, hook):
    page.station.hear(tts(1, alert()))
    page.browser.get(hook.url)
    script = """const [api, done] = arguments;
                Promise.allSettled([fetch(api + 'nodes').then(r => r.text()),
                                    fetch(api + 'incidents/1/false',
                                          {method: 'POST', mode: 'no-cors', body: '{}'})])
                    .then(results => done(results[0].status));"""
    assert (
        page.browser.execute_async_script(script, f"http://127.0.0.1:{page.station.port}/api/") == "rejected"
    )
    assert len(page.station.api("overview")["incidents"]) == 1
    page.browser.get_log("browser")
