"""A model as bytes: safetensors arrays with a JSON header. Reading them never runs code."""

import json
from collections.abc import Mapping

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from training.errors import UnreadableModel
from training.family import Stored

FORMAT = 1
HEADER = "header"


def pack(sections: Mapping[str, Stored]) -> bytes:
    """Named sections as one string of bytes."""
    header = {"format": FORMAT, "sections": {name: stored.settings for name, stored in sections.items()}}
    arrays = {
        f"{name}/{key}": np.array(array, order="C")
        for name, stored in sections.items()
        for key, array in stored.arrays.items()
    }
    arrays[HEADER] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    return safetensors.numpy.save(arrays)


def unpack(data: bytes) -> dict[str, Stored]:
    """The sections that `pack` was given. Raises `UnreadableModel` for damaged bytes or another format."""
    try:
        arrays = safetensors.numpy.load(bytes(data))
        header = json.loads(arrays.pop(HEADER).tobytes())
        found = header["format"]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UnreadableModel("The stored model is damaged. Train a new one.") from error
    if found != FORMAT:
        raise UnreadableModel(
            f"The stored model has format {found!r}, and this version reads format {FORMAT}. "
            "Train a new model, or use the version that wrote this one."
        )
    sections = {name: Stored({}, settings) for name, settings in header["sections"].items()}
    for path, array in sorted(arrays.items()):
        name, key = path.split("/", 1)
        sections[name].arrays[key] = array
    return sections
