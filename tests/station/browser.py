"""The dashboard in a real browser."""

from servers import wait_for

PHONE = 360


class Page:
    def __init__(self, browser, station):
        self.browser, self.station, self.run = browser, station, browser.execute_script

    def open(self, path, width=1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.browser.get(f"http://127.0.0.1:{self.station.port}/#/{path}")
        wait_for(lambda: self.run("return document.querySelector('main').dataset.ready") == f"#/{path}")

    def shows(self, text):
        """Does not wait for the page's own next refresh."""
        script = "dispatchEvent(new Event('refresh')); return document.body.innerText"
        wait_for(lambda: text in self.run(script), step=0.2)

    def press(self, label, within="body"):
        script = """const within = [...document.querySelectorAll('dialog[open]')].at(-1) ??
                        document.querySelector(arguments[1]);
                    const button = [...within.querySelectorAll('button')]
                        .find(b => b.innerText === arguments[0]);
                    button?.click();
                    return Boolean(button);"""
        wait_for(lambda: self.run(script, label, within), step=0.1)

    def submit(self, label, **values):
        for name, value in values.items():
            field = wait_for(lambda name=name: self.browser.find_elements("name", name))[-1]
            if field.get_attribute("type") in ("text", "password"):
                field.clear()
            field.send_keys(value)
        self.press(label)

    def download(self, label, file):
        behaviour = {"behavior": "allow", "downloadPath": str(file.parent)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.press(label)
        wait_for(file.exists)
