"""Compiles, loads, calls and trains Weft's models."""

from weft._errors import Error, UsageError
from weft._library import Library, compile, load
from weft._model import Model
from weft._workbench import Workbench

__all__ = ["Error", "Library", "Model", "UsageError", "Workbench", "compile", "load"]
