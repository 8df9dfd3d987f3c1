"""Runs int8 .tflite models on NumPy arrays, through libtusker."""

from ._model import Error, Model, Port

__all__ = ["Error", "Model", "Port"]
