"""The compiler: src/package/request.h and binding.c, for ctypes."""

from __future__ import annotations

import os
from ctypes import CDLL, Structure, byref, c_bool, c_char_p, c_int, c_size_t
from pathlib import Path
from typing import NamedTuple

from ._library import Message
from ._model import Error


class Compiled(NamedTuple):
    """In bytes. The flash includes an estimate for the code."""

    ram_bytes: int
    arena_bytes: int
    flash_bytes: int
    constant_bytes: int


class _Request(Structure):
    _fields_ = (
        *(
            (key, c_char_p)
            for key in ("target", "name", "max_ram", "max_flash", "start_at", "end_at", "package")
        ),
        ("integer_ports", c_int),
        ("caller_arena", c_int),
    )


def compile(
    model: str | os.PathLike[str],
    target: str,
    output: str | os.PathLike[str],
    *,
    name: str = "model",
    max_ram: int | str | None = None,
    max_flash: int | str | None = None,
    start_at: str | None = None,
    end_at: str | None = None,
    package: str | None = None,
    integer_ports: bool = False,
    caller_arena: bool = False,
) -> Compiled:
    """Writes a .tflite model as C into the folder `output`. The options are those of `tusker compile`."""
    library = CDLL(str(Path(__file__).with_name("libtusker_compiler.so")))
    library.tk_compile_file.restype = c_bool
    texts = (target, name, max_ram, max_flash, start_at, end_at, package)
    request = _Request(
        *(None if text is None else str(text).encode() for text in texts), integer_ports, caller_arena
    )
    sizes, message = (c_size_t * len(Compiled._fields))(), Message()
    if not library.tk_compile_file(
        os.fsencode(model), byref(request), os.fsencode(output), sizes, byref(message)
    ):
        raise Error(message.text.decode(errors="replace"))
    return Compiled(*sizes)
