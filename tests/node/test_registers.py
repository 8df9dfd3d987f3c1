"""Every number in the ports' registers.h agrees with the vendor's SVD file."""

import gzip
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest


def name_of(element):
    return re.sub(r"\[?%s\]?", "", element.findtext("name")).upper()


def register_numbers(parent, prefix, offset):
    for child in parent:
        if child.tag not in ("register", "cluster"):
            continue
        name, at = f"{prefix}_{name_of(child)}", offset + int(child.findtext("addressOffset"), 0)
        yield name, at
        yield from register_numbers(child, name, at)
        for field in child.findall("fields/field"):
            yield f"{name}_{name_of(field)}_BIT", int(field.findtext("lsb") or field.findtext("bitOffset"))
            for value in field.iter("enumeratedValue"):
                yield f"{name}_{name_of(field)}_{name_of(value)}", int(value.findtext("value"), 0)


def svd_numbers(path):
    with gzip.open(path) as file:
        peripherals = {p.findtext("name"): p for p in ElementTree.parse(file).iter("peripheral")}
    for peripheral in peripherals.values():
        name = name_of(peripheral)
        yield f"{name}_BASE", int(peripheral.findtext("baseAddress"), 0)
        for interrupt in peripheral.findall("interrupt"):
            yield f"{name}_IRQ", int(interrupt.findtext("value"))
        layout = peripherals[peripheral.get("derivedFrom", peripheral.findtext("name"))]
        yield from register_numbers(layout.find("registers"), name, 0)


@pytest.mark.parametrize(("chip", "svd"), [("nrf52840", "nrf52840"), ("stm32f767", "STM32F767")])
def test_registers_match_the_svd(chip, svd):
    path = Path(os.environ["TUSKER_SHARED"], "data/svd", f"{svd}.svd.gz")
    if not path.exists():
        pytest.skip(f"{path} is not there")
    header = Path(os.environ["TUSKER_SOURCE"], "node/boards", chip, "registers.h").read_text()
    ours = {name: int(value, 0) for name, value in re.findall(r"#define (\w+) (\w+)u\n", header)}
    assert len(ours) == header.count("#define") > 50
    theirs = dict(svd_numbers(path))
    assert ours == {name: theirs.get(name) for name in ours}
