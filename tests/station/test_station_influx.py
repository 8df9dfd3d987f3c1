import json

import pytest
from servers import SOURCE, Influx, wait_for
from uplinks import alert, eui, status, tts

NAMES = ["<script>", "=1+1", "'; DROP", 'गाँव, "a" b\\']


@pytest.fixture
def influx(tmp_path, need):
    need("influxd")
    server = Influx(tmp_path).start()
    yield server
    server.stop(kill=True)


def count(influx):
    return sum(series["values"][0][1] for series in influx.query('SELECT count("event") FROM /tusker_/'))


def test_forwarding_catches_up_and_feeds_grafana(make_station, influx):
    station = make_station(f"[influxdb]\nurl = http://127.0.0.1:{influx.port}\ndatabase = tusker").start()
    for node, name in enumerate(NAMES):
        station.api(f"nodes/{eui(node)}", {"name": name}, "PUT")
        station.hear(tts(node, alert()), tts(node, b"other", port=7))
    wait_for(lambda: "InfluxDB: HTTP 404" in str(station.api("overview")["problems"]))
    influx.query("CREATE DATABASE tusker")
    wait_for(lambda: count(influx) == 4)
    influx.stop(kill=True)
    station.hear(*(tts(node % 4, status()) for node in range(40)))
    station.stop(kill=True)
    station.start()
    influx.start()
    wait_for(lambda: count(influx) == 44)

    dashboard = json.loads((SOURCE / "src/station/share/grafana.json").read_text())
    names = {name.replace("\\", "/") for name in NAMES}
    variable = next(v for v in dashboard["templating"]["list"] if v["type"] == "query")
    assert {row[1] for series in influx.query(variable["query"]) for row in series["values"]} == names
    queries = [target["query"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) >= 6
    for query in queries:
        for macro, value in [("$timeFilter", "time > now() - 1d"), ("$__interval", "1h"), ("$node", ".*")]:
            query = query.replace(macro, value)
        rows = [row for series in influx.query(query) for row in series["values"]]
        assert len(rows) >= 4 and all(None not in row for row in rows), query


def test_version_2_and_its_refusals(make_station, hook):
    hook.replies = [(429, {}, {"Retry-After": "2"}), (413, {}, {}), (422, {"message": "partial write"}, {})]
    hook.usual = (204, None, {})
    station = make_station(f"[influxdb]\nurl = {hook.url}\norg = a&b\nbucket = tusker\ntoken = key").start()
    station.hear(tts(1, status()))
    first, second, third = hook.got(3)
    assert (first.path, first.headers["Authorization"]) == (
        "/api/v2/write?org=a%26b&bucket=tusker",
        "Token key",
    )
    assert second.time - first.time >= 2 and first.body == second.body == third.body
    station.hear(tts(1, alert()))
    assert hook.got(4)[3].body.startswith(f"tusker_alert,eui={eui(1)},node=fence-1 event=2i,".encode())
