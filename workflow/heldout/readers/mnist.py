"""MNIST's four IDX files: images and labels, for training and for test."""

import math
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.errors import HeldoutError, located
from heldout.readers.raw import RawTable, places_in
from heldout.sources.archives import unpacked_bytes

Bytes = NDArray[np.uint8]
SIDE = 28
DIGITS = [str(digit) for digit in range(10)]
PREFIXES = {"train": "train", "test": "t10k"}


def read_mnist(paths: Sequence[Path]) -> RawTable:
    if len(paths) != 4:
        raise HeldoutError(f"the mnist reader takes four files, but the source has {len(paths)}.")
    images, labels, places = zip(*(_read_split(paths, prefix) for prefix in PREFIXES.values()), strict=True)
    pixels = np.concatenate(images).reshape(-1, SIDE * SIDE)
    frame = pd.DataFrame(pixels, columns=[f"pixel{index}" for index in range(SIDE * SIDE)], copy=False)
    frame.insert(0, "digit", pd.Categorical.from_codes(np.concatenate(labels), DIGITS))
    frame["split"] = pd.Categorical.from_codes(
        np.repeat([0, 1], [len(part) for part in labels]), list(PREFIXES)
    )
    return RawTable(frame, places=pd.concat(places))


def _read_split(paths: Sequence[Path], prefix: str) -> tuple[Bytes, Bytes, pd.DataFrame]:
    images_path, labels_path = _named(paths, f"{prefix}-images"), _named(paths, f"{prefix}-labels")
    images, labels = _read_idx(images_path, (SIDE, SIDE)), _read_idx(labels_path, ())
    if len(images) != len(labels):
        raise HeldoutError(
            f"{images_path} has {len(images):,} images, but {labels_path} {len(labels):,} labels."
        )
    if labels.max(initial=0) >= len(DIGITS):
        raise HeldoutError(f"{labels_path}: it holds the label {labels.max()}, which is not a digit.")
    return images, labels, places_in(images_path, range(1, len(images) + 1))


def _named(paths: Sequence[Path], start: str) -> Path:
    matches = [path for path in paths if path.name.startswith(start)]
    if len(matches) != 1:
        names = ", ".join(path.name for path in paths)
        raise HeldoutError(
            f"the mnist reader needs exactly one file named {start}*, but the source has {names}."
        )
    return matches[0]


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> Bytes:
    dimensions = 1 + len(item_shape)
    header_size = 4 + 4 * dimensions
    with located(str(path)):
        content = unpacked_bytes(path)
        if len(content) < header_size or content[:4] != bytes([0, 0, 8, dimensions]):
            raise HeldoutError(f"it is not an IDX file of {'images' if item_shape else 'labels'}.")
        shape = struct.unpack(f">{dimensions}I", content[4:header_size])
        if shape[1:] != item_shape:
            raise HeldoutError(f"its images are {shape[1]} × {shape[2]} pixels, not {SIDE} × {SIDE}.")
        if (size := len(content) - header_size) != math.prod(shape):
            raise HeldoutError(f"its header promises {math.prod(shape):,} bytes, but it holds {size:,}.")
    return np.frombuffer(content, np.uint8, offset=header_size).reshape(shape)
