"""Spreadsheets as people really save them."""

import io
import json
import zipfile

import pytest
from uplinks import eui

CHANNELS = """[channel sms]
type = twilio
url = http://127.0.0.1:1
user = a
token = b
from = c
[channel modem]
type = program
program = /bin/true
[channel horn]
type = program
program = /bin/true
"""
PHONE = "+915550001234"


@pytest.fixture
def site(make_station, tmp_path):
    station = make_station(CHANNELS)

    def load(table, content, *options):
        file = tmp_path / "sheet"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = station.command("import", table, file, "--json", *options)
        report = json.loads(result.stdout) if result.stdout else {"errors": [result.stderr]}
        assert result.returncode == bool(report["errors"])
        assert all(error in result.stderr for error in report["errors"])
        return report

    station.load = load
    return station


def workbook(**sheets):
    """Numbers are shown with two decimals, as in a column that was left narrow."""

    def cell(name, value):
        if isinstance(value, str):
            return f'<c r="{name}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{name}" s="0"><v>{value}</v></c>'

    schemas = "http://schemas.openxmlformats.org"
    main = f'xmlns="{schemas}/spreadsheetml/2006/main" xmlns:r="{schemas}/officeDocument/2006/relationships"'
    paths = {"workbook": ["sheet.main"], "styles": ["styles"]}
    listed, related, file = "", "", io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        for n, (name, rows) in enumerate(sheets.items(), 1):
            data = "".join(
                f'<row r="{r}">{"".join(cell(f"{chr(65 + c)}{r}", v) for c, v in enumerate(row))}</row>'
                for r, row in enumerate(rows, 1)
            )
            book.writestr(
                f"xl/worksheets/sheet{n}.xml", f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>"
            )
            listed += f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>'
            related += f'<Relationship Id="rId{n}" Target="worksheets/sheet{n}.xml"/>'
            paths[f"worksheets/sheet{n}"] = ["worksheet"]
        book.writestr("xl/workbook.xml", f"<workbook {main}><sheets>{listed}</sheets></workbook>")
        book.writestr(
            "xl/styles.xml", f'<styleSheet {main}><cellXfs><xf numFmtId="2"/></cellXfs></styleSheet>'
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            f'<Relationships xmlns="{schemas}/package/2006/relationships">{related}</Relationships>',
        )
        kind = "application/vnd.openxmlformats-officedocument.spreadsheetml"
        types = "".join(
            f'<Override PartName="/xl/{p}.xml" ContentType="{kind}.{t}+xml"/>' for p, (t,) in paths.items()
        )
        book.writestr(
            "[Content_Types].xml", f'<Types xmlns="{schemas}/package/2006/content-types">{types}</Types>'
        )
    return file.getvalue()


@pytest.mark.parametrize(
    "header, cells",
    [
        ("latitude,longitude", '"26°36\'02.2""N","93°24\'00.0""E"'),
        ("location", '"26.6006, 93.4"'),
        ("X,Y", "93.4,26.6006"),
        ("WKT", "POINT (93.4 26.6006)"),
        ("UTM", "46R 539826 2942262"),
        ("X,Y,location,lat,lon", "539826,2942262,by the ford,26.6006,93.4"),
    ],
)
def test_positions(site, header, cells):
    assert not site.load("nodes", f"eui,{header}\n{eui(1)},{cells}\n")["errors"]
    assert not site.load("contacts", f"name,channel,{header}\nA,log,{cells}\n")["errors"]
    for table in ("nodes", "contacts"):
        assert site.sql(f"SELECT round(latitude, 4), round(longitude, 4) FROM {table}") == [(26.6006, 93.4)]


def test_a_workbook_gives_the_sheet_that_fits_with_all_its_decimals(site, need):
    need("xlsx2csv")
    nodes = [["Nodes of the north fence"], ["EUI", "Name", "Lat", "Lon"], [eui(1), "नदी", 26.600612, 93.4]]
    people = [["name", "channel", "phone"], ["A", "sms", PHONE]]
    book = workbook(Notes=[["Ask before changing"]], People=people, Fence=nodes)
    assert site.load("nodes", book)["added"] == 1
    assert site.sql("SELECT name, latitude FROM nodes") == [("नदी", 26.600612)]
    assert site.start().call("POST", "import/contacts", book, Content_Type="text/csv").json["added"] == 1
    assert '"East" and "West"' in site.load("contacts", workbook(East=people, West=people))["errors"][0]
    assert "damaged" in site.load("nodes", book[:300])["errors"][0]


def test_every_bad_row_is_named_in_one_run(site):
    rows = {
        "A,sms,\u202a+91\u00a055500\u201101234\u202c": None,
        "B,modem,915550001234": "country code",
        "C,modem,5550001234.0": "country code",
        "D,modem,no phone": "country code",
        "E,modem,555000 / 555001": "country code",
        "F,horn,9E+11": "has rounded",
        f"???? ???,sms,{PHONE}": "lost the letters",
        f"Doe, J,sms,{PHONE}": "more cells",
        "G,modem,0091 55500 01234": None,
        "H,horn,north tower": None,
    }
    header = "name,channel,address\n"
    errors = site.load("contacts", header + "\n".join(rows))["errors"]
    bad = [(line, cause) for line, cause in enumerate(rows.values(), 2) if cause]
    assert len(errors) == len(bad) and site.count("contacts") == 0
    for error, (line, cause) in zip(errors, bad, strict=True):
        assert error.startswith(f"line {line}: ") and cause in error
    site.load("contacts", header + "\n".join(row for row, cause in rows.items() if not cause))
    assert site.sql("SELECT address FROM contacts ORDER BY id") == [(PHONE,), (PHONE,), ("north tower",)]


def test_no_column_is_dropped_in_silence(site):
    report = site.load("contacts", "name,type,channel,shoe size\nA,ranger,log,9\n")
    assert report["notes"] == ['the column "shoe size" is ignored']
    assert site.sql("SELECT role FROM contacts") == [("ranger",)]
    assert (
        "type is ignored" in site.load("contacts", "name,type,role,channel\nB,phone,ranger,log\n")["notes"][0]
    )


def test_people_out_of_reach_are_named(site):
    site.load("nodes", f"eui,lat,lon\n{eui(1)},12.9,75.8\n")
    header = "name,channel,lat,lon\n"
    error = site.load("contacts", header + "A,log,75.8,12.9\n")["errors"][0]
    assert "no node is in reach" in error and "look swapped" in error
    (note,) = site.load("contacts", header + "A,log,12.9,75.81\nB,log,12.95,75.8\n")["notes"]
    assert "line 3: no node is in reach of B; the nearest is 5.6 km away" in note
    assert "look swapped" in site.load("nodes", f"eui,lat,lon\n{eui(2)},75.8,12.9\n")["notes"][0]


def test_a_preview_shows_the_changes_and_makes_none(site):
    site.load("contacts", "name,channel,lat,lon\nA,log,1,2\nB,log,1,2\nC,log,1,2\n")
    before = site.sql("SELECT * FROM contacts"), site.count("audit")
    sheet = "name,channel,radius\nA,log,5\nB,log,3\nD,log,\n"
    preview = site.load("contacts", sheet, "--preview", "--replace")
    assert preview["changes"] == ["Changed A: radius_km 3 → 5", "Added D", "Removed C"]
    assert (site.sql("SELECT * FROM contacts"), site.count("audit")) == before
    assert site.load("contacts", sheet, "--replace") == preview
    assert site.load("contacts", sheet, "--preview", "--replace")["changes"] == []


def test_columns_that_a_sheet_lacks_are_kept(site):
    header = "name,channel,address,role,ask_first,lat,lon,radius,village,fallback_channel\n"
    site.load("contacts", header + f"A,sms,{PHONE},ranger,yes,26.6,93.4,7,Ford,modem\nB,log,,,,,,,FORD,\n")
    assert site.sql("SELECT village, fallback_address FROM contacts") == [("Ford", PHONE), ("Ford", None)]
    before = site.sql("SELECT * FROM contacts")
    assert site.load("contacts", f"name,channel,address\nA,sms,{PHONE}\n")["changes"] == []
    assert site.sql("SELECT * FROM contacts") == before
