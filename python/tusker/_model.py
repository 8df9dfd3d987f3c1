from __future__ import annotations

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _library
from ._library import library

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_LONGEST_SIDE = 2**31 - 1  # of what fits a C int; the library has its own limit


class Error(Exception):
    """A model or image that libtusker refuses."""


def _error(message: _library.Message) -> Error:
    return Error(message.text.decode(errors="replace"))


@dataclass(frozen=True)
class Port:
    """An input or output. An integer q stands for (q - zero_point) * scale."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    scale: float
    zero_point: int

    def quantize(self, real: ArrayLike) -> NDArray[Any]:
        """Real values in this port's type, rounded as the model would and saturated."""
        values = np.asarray(real, np.float32)
        if self.dtype.kind == "f":
            return values
        if self.dtype.kind == "b":
            return np.asarray(values != 0)
        if np.isnan(values).any():
            raise ValueError("NaN cannot be quantised")
        steps, limits = np.asarray(values / np.float32(self.scale), np.float64), np.iinfo(self.dtype)
        whole = np.trunc(steps + np.copysign(0.5, steps)) + self.zero_point
        return np.asarray(np.clip(whole, limits.min, limits.max), self.dtype)

    def dequantize(self, values: ArrayLike) -> NDArray[np.float32]:
        """The real values that this port's stand for."""
        real = np.asarray(values, np.float32)
        return real if self.dtype.kind == "f" else (real - self.zero_point) * np.float32(self.scale)


def _port(port: _library.Port) -> Port:
    return Port(
        np.dtype(_library.TYPES[port.type]), tuple(port.dims[: port.rank]), port.scale, port.zero_point
    )


def _fitted(values: NDArray[Any], port: Port) -> NDArray[Any]:
    """Nothing is cast or reshaped silently: either would give a wrong answer that looks right."""
    values = np.asarray(values)
    if values.dtype != port.dtype:
        raise TypeError(
            f"the input is {values.dtype}, and the model takes {port.dtype}; "
            "see Model.prepare for images and Port.quantize for real values"
        )
    if values.shape == port.shape:
        return values
    if values.squeeze().shape != tuple(n for n in port.shape if n != 1):
        raise ValueError(f"the input has shape {values.shape}, and the model takes {port.shape}")
    return values.reshape(port.shape)


class _Memory:
    """What one run needs."""

    def __init__(self, description: _library.Description) -> None:
        sizes = (description.input_bytes, description.output_bytes, description.workspace_bytes)
        self.blocks = [np.empty(size, np.uint8) for size in sizes]
        self.addresses = [block.ctypes.data for block in self.blocks]
        self.inputs = self._views(0, description.inputs[: description.input_count])
        self.outputs = self._views(1, description.outputs[: description.output_count])

    def _views(self, block: int, ports: list[_library.Port]) -> list[NDArray[Any]]:
        return [
            np.ndarray(port.dims[: port.rank], _library.TYPES[port.type], self.blocks[block], port.offset)
            for port in ports
        ]


class _Handle:
    """Closes the model when the last user lets go, so that close() cannot pull it from under a thread."""

    def __init__(self, pointer: int) -> None:
        self.pointer = pointer
        self.description: _library.Description = library.tk_model_describe(pointer).contents
        self.idle: list[_Memory] = []
        self.turn: AbstractContextManager[Any] = (
            threading.Lock() if self.description.state_bytes else nullcontext()
        )
        self._close = library.tk_model_close  # the module may be gone at exit

    def __del__(self) -> None:
        self._close(self.pointer)


class Model:
    """A .tflite model, from a path or the file's bytes.

    Threads may share it, and run side by side unless it has state, which carries on from run to run.
    """

    def __init__(self, source: str | os.PathLike[str] | bytes) -> None:
        message = _library.Message()
        if isinstance(source, bytes):
            pointer = library.tk_model_open_memory(source, len(source), message)
        else:
            if b"\0" in os.fsencode(source):
                raise ValueError("the path holds a null character")
            pointer = library.tk_model_open(os.fsencode(source), message)
        if not pointer:
            raise _error(message)
        self._handle: _Handle | None = _Handle(pointer)
        d = self._handle.description
        self.inputs = tuple(map(_port, d.inputs[: d.input_count]))
        self.outputs = tuple(map(_port, d.outputs[: d.output_count]))
        self.labels: tuple[str, ...] = tuple(x.decode(errors="replace") for x in d.labels[: d.label_count])
        self.alert_class: int | None = d.alert_class if d.alert_class >= 0 else None
        self.alert_threshold: float | None = d.alert_threshold if d.alert_class >= 0 else None
        self.kernels: str = d.kernels.decode()
        self.is_detector: bool = d.grid_rows > 0
        self.has_state: bool = d.state_bytes > 0

    def _open_handle(self) -> _Handle:
        handle = self._handle
        if handle is None:
            raise ValueError("the model is closed")
        return handle

    def prepare(self, image: NDArray[Any]) -> NDArray[Any]:
        """The input for a grey or RGB image of any size, uint8 or uint16, made as in training."""
        handle, image = self._open_handle(), np.asarray(image)
        if image.dtype.kind != "u" or image.itemsize > 2:
            raise TypeError(f"the image is {image.dtype}, and must be uint8 or uint16")
        if image.ndim not in (2, 3) or max(image.shape) > _LONGEST_SIDE:
            raise ValueError(f"the image has shape {image.shape}, and must be (height, width[, channels])")
        image = np.require(np.atleast_3d(image), image.dtype.newbyteorder("="), ("C", "A"))
        height, width, channels = image.shape
        frame = _library.Image(image.ctypes.data, width, height, channels, 8 * image.itemsize)
        prepared, message = np.empty(self.inputs[0].shape, self.inputs[0].dtype), _library.Message()
        if not library.tk_model_prepare(handle.pointer, frame, prepared.ctypes.data, message):
            raise _error(message)
        return prepared

    def run_all(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Every output. Each input has its port's type and shape, but axes of size 1 may be left out."""
        handle = self._open_handle()
        if len(inputs) != len(self.inputs):
            raise TypeError(f"the model takes {len(self.inputs)} inputs, and got {len(inputs)}")
        try:
            memory = handle.idle.pop()
        except IndexError:
            memory = _Memory(handle.description)
        for k, port in enumerate(self.inputs):
            memory.inputs[k][...] = _fitted(inputs[k], port)
        with handle.turn:
            library.tk_model_run(handle.pointer, *memory.addresses)
        outputs = [output.copy() for output in memory.outputs]
        handle.idle.append(memory)
        return outputs

    def run(self, *inputs: NDArray[Any]) -> NDArray[Any]:
        """The output of a model that has only one, or a detector's scores for the whole frame."""
        if len(self.outputs) != 1 and not self.is_detector:
            raise TypeError(f"the model has {len(self.outputs)} outputs; use run_all")
        return self.run_all(*inputs)[0]

    def reset(self) -> None:
        """Forgets all earlier runs."""
        handle = self._open_handle()
        with handle.turn:
            library.tk_model_reset(handle.pointer, None)

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
