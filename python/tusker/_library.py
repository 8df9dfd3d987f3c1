"""tusker.h, for ctypes."""

from ctypes import (
    CDLL,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_void_p,
)
from pathlib import Path

MAX_RANK = 6
TYPES = ("int8", "uint8", "float32", "float16", "int16", "int32", "int64", "bool")


class Message(Structure):
    _fields_ = (("text", c_char * 1024),)


class Port(Structure):
    _fields_ = (
        ("type", c_int),
        ("rank", c_int),
        ("dims", c_int32 * MAX_RANK),
        ("scale", c_float),
        ("zero_point", c_int32),
        ("offset", c_size_t),
        ("bytes", c_size_t),
    )


class Description(Structure):
    _fields_ = (
        ("input_count", c_int),
        ("output_count", c_int),
        ("inputs", POINTER(Port)),
        ("outputs", POINTER(Port)),
        ("input_bytes", c_size_t),
        ("output_bytes", c_size_t),
        ("workspace_bytes", c_size_t),
        ("label_count", c_int),
        ("labels", POINTER(c_char_p)),
        ("alert_class", c_int),
        ("alert_threshold", c_float),
        ("kernels", c_char_p),
        ("state_bytes", c_size_t),
        ("grid_rows", c_int),
        ("grid_columns", c_int),
    )


class Image(Structure):
    _fields_ = (
        ("pixels", c_void_p),
        ("width", c_int),
        ("height", c_int),
        ("channels", c_int),
        ("bits", c_int),
    )


library = CDLL(str(Path(__file__).with_name("libtusker.so")))
library.tk_model_open.argtypes = (c_char_p, POINTER(Message))
library.tk_model_open.restype = c_void_p
library.tk_model_open_memory.argtypes = (c_char_p, c_size_t, POINTER(Message))
library.tk_model_open_memory.restype = c_void_p
library.tk_model_describe.argtypes = (c_void_p,)
library.tk_model_describe.restype = POINTER(Description)
library.tk_model_prepare.argtypes = (c_void_p, POINTER(Image), c_void_p, POINTER(Message))
library.tk_model_prepare.restype = c_bool
library.tk_model_run.argtypes = (c_void_p, c_void_p, c_void_p, c_void_p)
library.tk_model_run.restype = None
library.tk_model_reset.argtypes = (c_void_p, c_void_p)
library.tk_model_reset.restype = None
library.tk_model_close.argtypes = (c_void_p,)
library.tk_model_close.restype = None
