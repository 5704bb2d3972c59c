"""Small pictures of arrays, for notebooks and pages."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from visword.pixels import to_uint8

#: The longer side of a drawing.
SIDE = 480

_RED, _BLUE = np.array([214, 47, 39]), np.array([37, 99, 176])
_OUTLINES, _BARS = 150, 15


def png(image: Image.Image) -> bytes:
    data = io.BytesIO()
    image.save(data, "PNG", compress_level=3)
    return data.getvalue()


def png_url(image: Image.Image) -> str:
    return "data:image/png;base64," + base64.b64encode(png(image)).decode()


def fitted_size(size: Sequence[int], side: int = SIDE) -> tuple[int, int]:
    """The width and height with the same shape whose larger is `side`."""
    return max(1, round(size[0] * side / max(size))), max(1, round(size[1] * side / max(size)))


def draw_image(pixels: np.ndarray | None, size: Sequence[int], side: int = SIDE) -> Image.Image:
    """The pixels in the shape of an image of `size`; without any, a blank ground."""
    if pixels is None:
        return Image.new("RGB", fitted_size(size, side), (60, 68, 80))
    return Image.fromarray(to_uint8(pixels)).resize(fitted_size(size, side), reducing_gap=3).convert("RGB")


def draw_points(ground: Image.Image, xy: np.ndarray, size: np.ndarray, angle: np.ndarray) -> Image.Image:
    """A dot at each keypoint, and for as many as stay legible, the square and its direction."""
    pen = ImageDraw.Draw(ground)
    for x, y in np.unique(np.rint(xy), axis=0).tolist():
        pen.rectangle((x, y, x + 1, y + 1), (255, 220, 0))
    room = int(0.3 * ground.width * ground.height / max(np.median(size) if len(size) else 1, 1) ** 2)
    outline = np.array([0, 1, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1]) / 2
    for i in np.random.default_rng(0).permutation(len(xy))[: np.clip(room, 1, _OUTLINES)]:
        corners = complex(*xy[i]) + outline * size[i] * np.exp(1j * angle[i])
        pen.line([(corner.real, corner.imag) for corner in corners], (0, 255, 255))
    return ground


def draw_marks(ground: Image.Image, xy: np.ndarray, colors: np.ndarray) -> Image.Image:
    """A coloured mark at each place, on the dimmed ground. Of keypoints at one place, the first shows."""
    ground = ground.point(lambda value: value // 2)
    places, firsts = np.unique(np.rint(xy), axis=0, return_index=True)
    radius = np.clip(0.36 * np.sqrt(ground.width * ground.height / max(len(places), 1)), 1, 6)
    pen = ImageDraw.Draw(ground)
    for (x, y), color in zip(places.tolist(), colors[firsts].tolist(), strict=True):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), tuple(color))
    return ground


def draw_matrix(rows: np.ndarray) -> Image.Image:
    """Red above zero and blue below. Where values share a pixel, the largest shows."""
    if not rows.size:
        return Image.new("RGB", (SIDE, 24), "white")
    rows = _peaks(_peaks(rows, SIDE).T, 2 * SIDE // 3).T
    strength = _scaled(rows)[..., None]
    colors = 255 + np.abs(strength) * (np.where(strength > 0, _RED, _BLUE) - 255)
    height = int(np.clip(12 * len(rows), 24, 2 * SIDE // 3))
    return Image.fromarray(colors.astype(np.uint8)).resize((SIDE, height), Image.Resampling.NEAREST)


def draw_vector(values: np.ndarray) -> Image.Image:
    """The values as bars from left to right."""
    values = _peaks(values[None].astype(float), SIDE)[0]
    image, top, bottom = Image.new("RGB", (SIDE, 160), "white"), values.max(initial=0), values.min(initial=0)
    pen, scale, step = ImageDraw.Draw(image), 150 / (top - bottom or 1), SIDE / max(len(values), 1)
    for i, value in enumerate(values):
        high, low = 5 + (top - max(value, 0)) * scale, 5 + (top - min(value, 0)) * scale
        pen.rectangle((i * step, high, max(i * step, (i + 1) * step - 2), low), _color(value))
    return image


def draw_bars(names: Sequence[str], values: np.ndarray) -> Image.Image:
    """The largest values as named bars."""
    order = np.argsort(-values, kind="stable")[:_BARS]
    image = Image.new("RGB", (SIDE, 20 * len(order) + 4), "white")
    low, high = values[order].min(initial=0), values.max(initial=0)
    pen, scale = ImageDraw.Draw(image), (SIDE - 220) / (high - low or 1)
    for row, i in enumerate(order):
        left, right, y = 210 + (min(values[i], 0) - low) * scale, 210 + (max(values[i], 0) - low) * scale, 20 * row + 4
        pen.text((4, y), " ".join(names[i].split())[:22], "black", font_size=12)
        pen.text((200, y), f"{values[i]:.3f}", "black", anchor="ra", font_size=12)
        pen.rectangle((left, y + 1, right, y + 13), _color(values[i]))
    return image


def draw_heat(ground: Image.Image, heat: np.ndarray) -> Image.Image:
    """The ground in pale grey, tinted red where the heat is above zero and blue where it is below."""
    grey, strength = 90 + 0.6 * np.asarray(ground.convert("L"))[..., None], _scaled(heat)[..., None]
    tint = np.where(strength > 0, _RED, _BLUE) * (0.45 + 0.6 * grey / 255)
    return Image.fromarray((grey + 0.9 * np.abs(strength) * (tint - grey)).clip(0, 255).astype(np.uint8))


def _color(value: float) -> tuple[int, ...]:
    return tuple((_RED if value > 0 else _BLUE).tolist())


def _scaled(values: np.ndarray) -> np.ndarray:
    """From −1 to 1, where the rare extremes are cut off so that they do not bleach the rest."""
    sizes = np.abs(values[values != 0])
    return np.clip(values / np.quantile(sizes, 0.99), -1, 1) if len(sizes) else values


def _peaks(rows: np.ndarray, columns: int) -> np.ndarray:
    """At most so many columns, each with the value of its run that lies farthest from zero."""
    if rows.shape[1] <= columns:
        return rows
    starts = np.arange(columns) * rows.shape[1] // columns
    high, low = np.maximum.reduceat(rows, starts, axis=1), np.minimum.reduceat(rows, starts, axis=1)
    return np.where(high >= -low, high, low)
