"""Small drawn landscapes for the demo. Each is drawn afresh from its own seed, so no two share a source."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 224, 168

Rng = np.random.Generator
Pen = ImageDraw.ImageDraw


def draw_scenes(per_class: int = 20, *, seed: int = 0) -> tuple[list[np.ndarray], list[str]]:
    """Drawn RGB landscapes of six classes, and their labels, class after class. Another seed gives other pictures."""
    labels = [name for name in SCENES for _ in range(per_class)]
    return [np.array(draw_scene(name, [seed, n])) for n, name in enumerate(labels)], labels


def draw_scene(name: str, seed: list[int]) -> Image.Image:
    """A picture of one of `SCENES`, often with some of another behind it, tilted, blurred and grainy."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (2 * WIDTH, 2 * HEIGHT), _shade(rng, (170, 200, 230)))
    pen = ImageDraw.Draw(image)
    for _ in range(rng.integers(6)):
        x, y, radius = rng.uniform(0, 2 * WIDTH), rng.uniform(0, 0.7 * HEIGHT), rng.uniform(8, 24)
        pen.ellipse((x - 3 * radius, y - radius, x + 3 * radius, y + radius), _shade(rng, (235, 238, 242), 8))
    horizon = rng.uniform(0.9, 1.3) * HEIGHT
    if rng.random() < 0.6:
        SCENES[rng.choice(["city", "forest", "mountains"])](pen, rng, horizon - 0.2 * HEIGHT)
    SCENES[name](pen, rng, horizon)
    image = image.rotate(rng.uniform(-5, 5), Image.Resampling.BILINEAR)
    image = image.resize((WIDTH, HEIGHT), Image.Resampling.BOX, (20, 20, 2 * WIDTH - 20, 2 * HEIGHT - 20))
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1)))) * rng.uniform(0.6, 1.05)
    pixels += rng.normal(0, rng.uniform(1, 6), (HEIGHT, WIDTH, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _shade(rng: Rng, colour: tuple[int, int, int], spread: float = 18) -> tuple[int, ...]:
    return tuple((rng.normal(colour, spread / 3) + rng.normal(0, spread)).clip(0, 255).astype(int).tolist())


def _ground(pen: Pen, rng: Rng, horizon: float, colour: tuple[int, int, int]) -> None:
    pen.rectangle((0, horizon, 2 * WIDTH, 2 * HEIGHT), _shade(rng, colour))


def _places(rng: Rng, horizon: float, fewest: int, most: int) -> list[tuple[float, float, float]]:
    """Points on the ground from far to near, each with its nearness from 0 to 1."""
    nearness = np.sort(rng.random(rng.integers(fewest, most)))
    return [(rng.uniform(0, 2 * WIDTH), horizon + n * (2 * HEIGHT - horizon), n) for n in nearness]


def _city(pen: Pen, rng: Rng, horizon: float) -> None:
    _ground(pen, rng, horizon, (110, 110, 115))
    for x, y, _ in _places(rng, horizon, 3, 12):
        width, height, pitch = rng.uniform(40, 90), rng.uniform(70, 190), rng.uniform(10, 20)
        pen.rectangle((x - width / 2, y - height, x + width / 2, y), _shade(rng, (150, 140, 135), 35))
        glass = _shade(rng, (60, 70, 90))
        for left in np.arange(x - width / 2 + 5, x + width / 2 - pitch / 2, pitch).tolist():
            for top in np.arange(y - height + 6, y - pitch, 1.3 * pitch).tolist():
                pen.rectangle((left, top, left + pitch / 2, top + 0.7 * pitch), glass)


def _forest(pen: Pen, rng: Rng, horizon: float) -> None:
    _ground(pen, rng, horizon, (90, 125, 70))
    for x, y, near in _places(rng, horizon, 5, 40):
        height, green = rng.uniform(50, 90) * (1 + near), _shade(rng, (45, 95, 55))
        pen.rectangle((x - 3, y - height / 3, x + 3, y), (70, 50, 35))
        for tier in (0.2, 0.4, 0.6):
            base, half = y - tier * height, 0.35 * height * (1 - tier)
            pen.polygon([(x - half, base), (x + half, base), (x, base - 0.45 * height)], green)


def _mountains(pen: Pen, rng: Rng, horizon: float) -> None:
    for ridge in range(rng.integers(2, 5)):
        xs = np.linspace(0, 2 * WIDTH, 49)
        peaks = np.interp(xs, xs[::6], rng.uniform(0, 110, 9)) + rng.normal(0, 4, len(xs))
        outline = list(zip(xs.tolist(), (horizon + 50 * ridge - peaks).tolist(), strict=True))
        colour = _shade(rng, (150 - 28 * ridge, 150 - 25 * ridge, 170 - 32 * ridge), 8)
        pen.polygon([*outline, (2 * WIDTH, 2 * HEIGHT), (0, 2 * HEIGHT)], colour)


def _sea(pen: Pen, rng: Rng, horizon: float) -> None:
    _ground(pen, rng, horizon, (45, 100, 150))
    for x, y, near in _places(rng, horizon, 15, 120):
        half = rng.uniform(10, 30) * (0.5 + near)
        pen.arc((x - half, y - half / 5, x + half, y + half / 5), 180, 360, _shade(rng, (150, 190, 215), 30), 2)


def _fields(pen: Pen, rng: Rng, horizon: float) -> None:
    _ground(pen, rng, horizon, (175, 155, 85))
    vanishing, pitch, furrow = rng.uniform(0, 2 * WIDTH), rng.uniform(35, 110), _shade(rng, (115, 110, 55))
    for offset in np.arange(-900, 900, pitch).tolist():
        near = vanishing + offset
        pen.polygon([(vanishing + offset / 4, horizon), (near, 2 * HEIGHT), (near + pitch / 3, 2 * HEIGHT)], furrow)


def _pebbles(pen: Pen, rng: Rng, horizon: float) -> None:
    _ground(pen, rng, horizon, (180, 168, 145))
    for x, y, near in _places(rng, horizon, 10, 160):
        radius = rng.uniform(5, 14) * (0.5 + near)
        pen.ellipse((x - radius, y - 0.6 * radius, x + radius, y + 0.6 * radius), _shade(rng, (125, 120, 118), 30))


SCENES: dict[str, Callable[[Pen, Rng, float], None]] = {
    "city": _city,
    "fields": _fields,
    "forest": _forest,
    "mountains": _mountains,
    "pebbles": _pebbles,
    "sea": _sea,
}
