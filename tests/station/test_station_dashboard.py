import pytest
from servers import find_tool, open_browser, wait_for
from uplinks import alert, eui, receipt, status, tts

pytest.importorskip("selenium")
pytestmark = pytest.mark.skipif(not find_tool("chromedriver"), reason="chromium-driver is not installed")
NAMES = ["<script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "=1+1", "'; DROP"]


class Page:
    def __init__(self, browser, station):
        self.browser, self.station, self.run = browser, station, browser.execute_script

    def open(self, path, width=1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.browser.get(f"http://127.0.0.1:{self.station.port}/#/{path}")
        wait_for(lambda: self.run("return document.querySelector('main').dataset.ready") == f"#/{path}")

    def shows(self, text):
        wait_for(lambda: text in self.run("return document.body.innerText"), step=0.1)

    def press(self, label):
        script = """const within = document.querySelector('dialog') ?? document;
                    const button = [...within.querySelectorAll('button')]
                        .find(b => b.innerText === arguments[0]);
                    button?.click();
                    return Boolean(button);"""
        wait_for(lambda: self.run(script, label), step=0.1)

    def submit(self, label, **values):
        for name, value in values.items():
            field = wait_for(lambda name=name: self.browser.find_elements("name", name))[0]
            if field.get_attribute("type") in ("text", "password"):
                field.clear()
            field.send_keys(value)
        self.press(label)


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
    page.open("")
    page.shows("No open incidents")
    page.station.hear(tts(1, alert()))
    page.shows("Elephant at fence-1")
    page.shows("Villagers are warned at")
    page.press("Confirm and warn")
    assert hook.got(2)[1].json["to"] == "Village"
    page.shows("acknowledged")
    page.press("False alarm")
    page.press("Mark false")
    page.shows("No open incidents")
    page.open("activity")
    page.shows("fence-1")
    assert page.run(
        "return Object.values(Chart.instances).map(c => Math.max(...c.data.datasets.at(-1).data))"
    ) == [1, 1]
    page.station.stop()
    page.shows("cannot be reached")


def test_nodes_and_contacts_are_managed(page, hook, tmp_path):
    file = tmp_path / "nodes.csv"
    file.write_text(f"EUI;Name;Lat;Lon\r\n{eui(1)};Ford;26,6;93,4\r\n")
    page.open("nodes")
    page.press("Import CSV")
    page.submit("Import", file=str(file))
    page.shows("Ford")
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
    page.submit("Save", name="Village", latitude="north")
    page.shows('the latitude "north"')
    page.submit("Save", latitude="26.6", longitude="93.4")
    page.shows("3 km around")
    page.press("Test")
    page.shows("was accepted by hook")
    page.browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    page.press("Export CSV")
    wait_for((tmp_path / "tusker-contacts.csv").exists)
    page.press("Remove")
    page.press("Remove")
    page.shows("Nobody is warned")


@pytest.mark.parametrize("width", [1280, 360])
def test_every_page_fits_and_keeps_names_as_text(page, width):
    for node, name in enumerate(NAMES):
        page.station.api(
            f"nodes/{eui(node)}", {"name": name, "latitude": 26.6, "longitude": 93 + node / 10}, "PUT"
        )
        page.station.add_contact(name)
        page.station.hear(tts(node, status()), tts(node, alert()))
        page.station.post(name.encode())
    page.station.api("incidents/1/false", {})
    for path in [
        "",
        "nodes",
        f"nodes/{eui(0)}",
        "activity",
        "contacts",
        "log/incidents",
        "log/messages",
        "log/events",
        "log/undecoded",
    ]:
        page.open(path, width)
        page.shows(NAMES[0])
        assert page.run("return !window.ran && !document.querySelector('main script, main img')")
        assert page.run("return document.documentElement.scrollWidth <= innerWidth"), path
    page.open("", width)
    assert sorted(
        page.run("return [...document.querySelectorAll('.leaflet-tooltip')].map(t => t.textContent)")
    ) == sorted(NAMES)
    assert page.run(
        "return performance.getEntriesByType('resource').every(r => r.name.startsWith(location.origin))"
    )


def test_logging_in_and_out(page):
    page.open("")
    page.station.command("password", typed="correct horse")
    page.submit("Log in", password="wrong horse")
    page.shows("wrong password")
    page.submit("Log in", password="correct horse")
    page.shows("No open incidents")
    page.press("Log out")
    page.shows("Password")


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
