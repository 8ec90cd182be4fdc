"""What travels between client and worker: JSON, followed by the raw arrays that it refers to.

A frame is the JSON's length in four bytes, the JSON, then each array's bytes. Only the classes
listed here can be rebuilt from it, so a message runs no code.
"""

import json
import math
import re
from dataclasses import fields
from io import BufferedIOBase
from typing import Any

import numpy as np

from MamaMiaLib.analysis.options import Options
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.exam.exam import Exam, LeftOut, Origin, Phase
from MamaMiaLib.files import with_tuples
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.io import MAX_VOXELS
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.provenance import Provenance

#: A worker's first line is this and its protocol's version. A login script may print before it.
GREETING, PROTOCOL = b"MamaMia worker, protocol ", 3

Message = dict[str, Any]

_CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Box, Case, Exam, Grid, LeftOut, Options, Origin, Phase, Provenance, Volume)
}
_MAX_JSON_BYTES = 2**28


class ProtocolError(Exception):
    """The stream does not hold a valid message."""


def encode(message: Message) -> list[memoryview]:
    """A message's frame, in parts. Contiguous arrays are not copied."""
    arrays: list[np.ndarray] = []

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            arrays.append(np.ascontiguousarray(value))
            return {"$array": len(arrays) - 1}
        if isinstance(value, bytes):
            return {"$bytes": np.frombuffer(value, np.uint8)}
        if type(value) not in _CLASSES.values():
            raise TypeError(f"a message cannot hold {type(value).__name__}")
        named = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"$class": type(value).__name__, **named}

    body = json.dumps(message, default=plain)
    header = json.dumps([[(array.dtype.str, array.shape) for array in arrays], body]).encode()
    return [memoryview(len(header).to_bytes(4, "big") + header), *map(_bytes_of, arrays)]


def receive(stream: BufferedIOBase) -> Message:
    """The next message, read straight into its arrays. The stream's end is an `EOFError`."""

    def filled(array: np.ndarray) -> np.ndarray:
        if stream.readinto(_bytes_of(array)) < array.nbytes:
            raise EOFError
        return array

    start = filled(np.empty(4, np.uint8)).tobytes()
    try:
        if (length := int.from_bytes(start, "big")) > _MAX_JSON_BYTES:
            raise ValueError(f"a frame starts with {start!r}")
        layouts, body = json.loads(filled(np.empty(length, np.uint8)).tobytes())
        arrays = []
        for dtype, shape in layouts:
            if not re.fullmatch(r"[<>|][buif][1248]", dtype) or math.prod(shape) > MAX_VOXELS:
                raise ValueError(f"an array of {dtype}, {shape}")
            arrays.append(filled(np.empty(shape, dtype)))
        return dict(json.loads(body, object_hook=lambda value: _rebuilt(value, arrays)))
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ProtocolError(error) from error


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _rebuilt(value: dict[str, Any], arrays: list[np.ndarray]) -> Any:
    if "$array" in value:
        return arrays[value["$array"]]
    if "$bytes" in value:
        return value["$bytes"].tobytes()
    if "$class" in value:
        kind = _CLASSES[value.pop("$class")]
        return kind(**with_tuples(value))
    return value
