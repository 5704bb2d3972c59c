"""What searches found, as thumbnails with the matched area drawn on them."""

import io
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from visword.indexes.outlines import outline_of
from visword.indexes.search import Hit, Hits
from visword.report.pictures import data_url

_LINE, _EDGE, _DOT = "#00e05a", "#000000", "#ffe000"
# Marks are drawn on a picture of this side, so that they are sharp whatever the thumbnail's size.
_SIDE = 320
_DOTS = 60  # more would hide the picture


class Tile(NamedTuple):
    hit: Hit
    name: str
    picture: str


class Answer(NamedTuple):
    hits: Hits
    picture: str
    tiles: list[Tile]


def answer(hits: Hits) -> Answer:
    box = None if hits.box is None else outline_of(np.eye(3), hits.box, hits.size, hits.size, None)
    query = data_url(_marked(Image.fromarray(hits.thumbnail), hits.size, box, None))
    pictures = (_marked(Image.open(io.BytesIO(hit.thumbnail)), hit.size, hit.outline, hit.points) for hit in hits)
    return Answer(
        hits, query, list(map(Tile, hits, (PurePath(hit.path).name for hit in hits), map(data_url, pictures)))
    )


def _marked(
    picture: Image.Image, original: tuple[int, int], outline: np.ndarray | None, points: np.ndarray | None
) -> Image.Image:
    if outline is None:
        return picture
    size = np.maximum(1, np.round(np.multiply(original, _SIDE / max(original)))).astype(int)
    picture, scale = picture.convert("RGB").resize(tuple(size), Image.Resampling.BICUBIC), size / original
    pen = ImageDraw.Draw(picture)
    for x, y in [] if points is None else (points[:: 1 + len(points) // _DOTS] + 0.5) * scale:
        pen.ellipse((x - 2, y - 2, x + 2, y + 2), _DOT, _EDGE)
    corners = list(map(tuple, outline[[0, 1, 2, 3, 0, 1]] * scale))
    pen.line(corners, _EDGE, 6, "curve")
    pen.line(corners, _LINE, 4, "curve")
    return picture
