"""The recipe regions on BSDS500. Its settings are chosen on the even images, so the odd ones are the fair test."""

import time
from collections.abc import Iterator

import visword
from harness import bsds
from harness.results import Result, Row


def regions() -> Iterator[Row]:
    """The recipe regions on the 100 validation images, in colour and in grey, one image at a time."""
    pipeline, photographs = visword.from_recipe("regions"), bsds.images()
    for kind, images in (("colour", photographs), ("grey", list(map(visword.to_grey, photographs)))):
        pipeline.segment(images[0])  # compiles
        start = time.perf_counter()
        labels = [pipeline.segment(image).labels for image in images]
        seconds = (time.perf_counter() - start) / len(images)
        scores = ", ".join(f"{value:.3f} {half}" for half, value in bsds.covering_by_half(labels).items())
        yield Row(f"regions, a 481×321 image in {kind}", Result(seconds, f"covering {scores}"))
