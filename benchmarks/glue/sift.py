"""VLFeat's fast dense SIFT, smoothed to each size as its `vl_phow` does."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from cyvlfeat.sift import dsift


class Patches(NamedTuple):
    positions: np.ndarray  #: row and column, from 0 to 1
    descriptors: np.ndarray  #: of unit length, or zero

    def take(self, which: np.ndarray) -> "Patches":
        return Patches(self.positions[which], self.descriptors[which])


def extract(file: Path, step: int, sizes: list[int]) -> Patches:
    pixels = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise OSError(f"Cannot read {file}")
    image = np.multiply(pixels, 1 / 255, dtype=np.float32)
    return join([_one_size(image, step, size // 4) for size in sizes])


def join(parts: list[Patches]) -> Patches:
    return Patches(*map(np.concatenate, zip(*parts, strict=True)))


def _one_size(image: np.ndarray, step: int, cell: int) -> Patches:
    smooth = cv2.GaussianBlur(image, (0, 0), cell / 6)
    frames, rows = dsift(smooth, step=step, size=cell, fast=True, float_descriptors=True)
    rows /= 512
    return Patches((frames / image.shape).astype(np.float32), rows)
