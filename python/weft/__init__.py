"""Compiles, loads, calls and trains Weft's models."""

from weft._errors import Error, UsageError
from weft._library import Library, compile, load
from weft._model import Model

__all__ = ["Error", "Library", "Model", "UsageError", "compile", "load"]
