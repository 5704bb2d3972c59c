"""Near-copies of an image, as they come about in a collection."""

from collections.abc import Callable
from pathlib import Path

from numpy.random import Generator
from PIL import Image


def _resized(image: Image.Image, rng: Generator) -> Image.Image:
    scale = 2 ** rng.uniform(-1.6, 0.7)
    return image.resize((round(scale * image.width), round(scale * image.height)), int(rng.integers(1, 4)))


def _cropped(image: Image.Image, rng: Generator) -> Image.Image:
    size = rng.uniform(0.45, 0.95, 2) * image.size
    corner = rng.random(2) * (image.size - size)
    return image.crop((*corner, *(corner + size)))


def _rotated(image: Image.Image, rng: Generator) -> Image.Image:
    if rng.random() < 0.25:
        return image.rotate(90 * int(rng.integers(1, 4)), expand=True)
    fill = str(rng.choice(["black", "white"]))
    return image.rotate(rng.uniform(-45, 45), Image.Resampling.BICUBIC, expand=rng.random() < 0.5, fillcolor=fill)


#: The steps of each kind of copy, and the range of its JPEG quality.
KINDS: dict[str, tuple[list[Callable[[Image.Image, Generator], Image.Image]], tuple[int, int]]] = {
    "resized": ([_resized], (70, 95)),
    "cropped": ([_cropped], (70, 95)),
    "recompressed": ([], (15, 50)),
    "rotated": ([_rotated], (70, 95)),
    "combined": ([_cropped, _rotated, _resized], (50, 90)),
}


def write_copies(original: Path, folder: Path, rng: Generator) -> None:
    """One of each kind, as STEM.KIND.jpg."""
    for kind, (steps, qualities) in KINDS.items():
        image = Image.open(original).convert("RGB")
        for step in steps:
            image = step(image, rng)
        image.save(folder / f"{original.stem}.{kind}.jpg", quality=int(rng.integers(*qualities)))
