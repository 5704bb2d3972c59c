"""Generated pages of one type, and the pictures printed on them. Lengths are those of a 25-megapixel page."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 4200, 5950
Box = tuple[int, int, int, int]  # left, top, right, bottom

_MARGIN = 300
_BLOCK = 1000  # the side at which pictures are drawn
_LETTERS = list("eeeeeettttaaaaoooiiinnnssshhrrddllcumwfgypbvk")


def _field(rng: Generator, cells: int) -> np.ndarray:
    """A smooth random surface of about unit deviation."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (_BLOCK, _BLOCK), interpolation=cv2.INTER_CUBIC)


def _curve(rng: Generator, reach: float) -> np.ndarray:
    turns = np.cumsum(rng.normal(rng.normal(0, 0.1), 0.25, 24)) + rng.uniform(0, 7)
    steps = np.column_stack([np.cos(turns), np.sin(turns)]) * reach / 24
    return (rng.uniform(0.1, 0.9, 2) * _BLOCK + np.cumsum(steps, axis=0)).astype(np.int32)


def _drawing(rng: Generator) -> np.ndarray:
    """Thin strokes and rings, with no filled area."""
    ink = np.zeros((_BLOCK, _BLOCK), np.uint8)
    for _ in range(rng.integers(20, 70)):
        cv2.polylines(ink, [_curve(rng, rng.uniform(100, 700))], False, [1], int(rng.integers(4, 9)))
    for x, y, radius in rng.integers([100, 100, 15], [900, 900, 100], (rng.integers(8), 3)).tolist():
        cv2.circle(ink, (x, y), radius, [1], 5)
    return ink > 0


def _hatching(rng: Generator) -> np.ndarray:
    """Overlapping shapes, each filled with parallel lines of its own direction and distance."""
    ink = np.zeros((_BLOCK, _BLOCK), np.uint8)
    for _ in range(rng.integers(12, 30)):
        shape, lines, outline = np.zeros_like(ink), np.zeros_like(ink), cv2.convexHull(_curve(rng, 600))
        cv2.fillPoly(shape, [outline], [1])
        along = np.exp(1j * rng.uniform(0, np.pi))
        middles = _BLOCK * (0.5 + 0.5j) + 1j * along * np.arange(-_BLOCK, _BLOCK, rng.uniform(11, 24))
        ends = (middles[:, None] + along * np.array([-_BLOCK, _BLOCK])).view(float).reshape(-1, 2, 2)
        cv2.polylines(lines, list(ends.astype(np.int32)), False, [1], 3)
        np.copyto(ink, lines, where=shape > 0)
        cv2.polylines(ink, [outline], True, [1], 5)
    return ink > 0


def _engraving(rng: Generator) -> np.ndarray:
    """Wavy lines that swell where the tone is dark."""
    phase = np.arange(_BLOCK, dtype=np.float32) * rng.uniform(0.3, 0.5) + 10 * _field(rng, 4)
    return np.sin(phase.T) < 0.5 * _field(rng, 7) + 0.3 * _field(rng, 20) - 0.2


def _ornament(rng: Generator) -> np.ndarray:
    """Leaves and tendrils, mirrored about one axis or both, so that the picture repeats itself."""
    ink = np.zeros((_BLOCK, _BLOCK), np.uint8)
    for _ in range(rng.integers(25, 50)):
        tendril = _curve(rng, rng.uniform(150, 400))
        cv2.polylines(ink, [tendril], False, [1], int(rng.integers(6, 14)))
        cv2.ellipse(ink, tendril[-1].tolist(), rng.integers(8, 45, 2).tolist(), rng.uniform(0, 180), 0, 360, [1], -1)
    ink[:, _BLOCK // 2 :] = ink[:, _BLOCK // 2 - 1 :: -1]
    if rng.random() < 0.5:
        ink[_BLOCK // 2 :] = ink[_BLOCK // 2 - 1 :: -1]
    return ink > 0


def _binarised(photo: Path) -> np.ndarray:
    grey = np.asarray(Image.open(photo).convert("L").resize((_BLOCK, _BLOCK), Image.Resampling.BICUBIC))
    return grey < cv2.blur(grey, (151, 151)) - 4.0


DRAWN: dict[str, Callable[[Generator], np.ndarray]] = {
    "drawing": _drawing,
    "hatching": _hatching,
    "engraving": _engraving,
    "ornament": _ornament,
}
KINDS = [*DRAWN, "photograph"]


def picture(number: int, photos: list[Path]) -> np.ndarray:
    """A framed block of the kind `KINDS[number % 5]`: 255 where it prints, and 0 elsewhere."""
    rng, kind = np.random.default_rng([0, number]), KINDS[number % len(KINDS)]
    ink = DRAWN[kind](rng) if kind in DRAWN else _binarised(photos[number // len(KINDS) % len(photos)])
    cut = int(rng.uniform(0, 0.15) * _BLOCK)
    block = 255 * ink[cut : _BLOCK - cut].astype(np.uint8)
    cv2.rectangle(block, (0, 0), (block.shape[1] - 1, block.shape[0] - 1), [255], 12)
    return block


def impression(block: np.ndarray, width: int, ink: int) -> np.ndarray:
    """The block in black on white, with each edge of its strokes moved outwards by `ink` pixels, or inwards."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(ink) + 1,) * 2)
    block = (cv2.dilate if ink > 0 else cv2.erode)(block, disc)
    size = width, round(width * block.shape[0] / block.shape[1])
    return 255 - cv2.resize(block, size, interpolation=cv2.INTER_AREA if width < _BLOCK else cv2.INTER_LINEAR)


@cache
def _words(em: int) -> list[np.ndarray]:
    rng, font, words = np.random.default_rng(1), ImageFont.load_default(em), []
    for length in np.sort(rng.integers(2, 10, 600)):
        text = "".join(rng.choice(_LETTERS, length))
        word = Image.new("L", (int(font.getlength(text + " ")), em * 13 // 10), 255)
        ImageDraw.Draw(word).text((0, 0), text, 0, font)
        words.append(np.asarray(word))
    return words


def page(number: int, block: np.ndarray | None, em: int = 70) -> tuple[np.ndarray, Box | None]:
    """Type of `em` pixels that runs round the block, which covers 2 to 5 % of the page; and where the block is."""
    rng, words = np.random.default_rng([2, number]), _words(em)
    sheet, box = np.full((HEIGHT, WIDTH), 255, np.uint8), None
    for y in range(_MARGIN, HEIGHT - _MARGIN - em, len(words[0])):
        # Zipf's law, so that pages share their common words.
        line = np.hstack([words[int(rank) - 1] for rank in len(words) ** rng.random(WIDTH // em)])
        line = line[:, : int((WIDTH - 2 * _MARGIN) * min(1, rng.uniform(0.2, 8)))]
        sheet[y : y + len(line), _MARGIN : _MARGIN + line.shape[1]] = line
    if block is not None:
        width = (rng.uniform(0.02, 0.05) * sheet.size * block.shape[1] / block.shape[0]) ** 0.5
        printed = impression(block, int(width), int(rng.choice([-1, 0, 2, 3])))
        top, left = rng.integers(_MARGIN, np.subtract(sheet.shape, printed.shape) - _MARGIN).tolist()
        right, bottom = left + printed.shape[1], top + printed.shape[0]
        sheet[top - em // 2 : bottom + em // 2, left - em // 2 : right + em // 2] = 255
        sheet[top:bottom, left:right], box = printed, (left, top, right, bottom)
    return _scanned(sheet, rng), box


def _scanned(sheet: np.ndarray, rng: Generator) -> np.ndarray:
    """Grey ink on grainy paper."""
    grain = np.tile(rng.integers(0, 16, (HEIGHT // 10, WIDTH // 10), np.uint8), (10, 10))
    return cv2.addWeighted(sheet, rng.uniform(0.6, 0.75), grain, 1, rng.uniform(20, 45))
