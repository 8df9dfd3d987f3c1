"""tusker-compile, which does what `tusker compile` does."""

import argparse
import json
import sys

from ._compile import compile
from ._model import Error


def main() -> None:
    parser = argparse.ArgumentParser(prog="tusker-compile", description="Turn a .tflite model into C.")
    add = parser.add_argument
    add("model")
    add("-t", "--target", required=True, help="a processor such as cortex-m4, or portable")
    add("-o", "--output", required=True, metavar="DIR", help="the folder for the C files")
    add("--name", default="model", help="what files, functions and macros start with (model)")
    add("--max-ram", metavar="SIZE", help="take the fastest plan within this RAM, as in 64K")
    add("--max-flash", metavar="SIZE", help="take the fastest plan within this flash")
    add("--start-at", metavar="TENSOR,...", help="make these tensors the inputs")
    add("--end-at", metavar="TENSOR,...", help="make these tensors the outputs")
    add("--package", help="write a library for arduino, platformio, zephyr or esp-idf")
    add("--integer-ports", action="store_true", help="drop the float conversions at both ends")
    add("--caller-arena", action="store_true", help="the program gives the arena, with NAME_use_arena()")
    add("--json", action="store_true", help="print JSON")
    options = vars(parser.parse_args())
    as_json = options.pop("json")
    try:
        sizes = compile(**options)
    except Error as error:
        sys.exit(f"tusker-compile: {error}")
    if as_json:
        print(json.dumps({"name": options["name"], "target": options["target"], **sizes._asdict()}, indent=2))
    else:
        print(f"It needs {sizes.ram_bytes} bytes of RAM and about {sizes.flash_bytes} of flash.")
