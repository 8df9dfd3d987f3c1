"""Compiles .tflite models into C, and runs them on NumPy arrays through libtusker."""

from ._compile import Compiled, compile
from ._model import Error, Model, Port

__all__ = ["Compiled", "Error", "Model", "Port", "compile"]
