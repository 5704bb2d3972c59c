"""DINOv2 for visword. torch is imported only when the first image is described."""

from pathlib import Path

import visword
from visword_dino.descriptor import Dino

__all__ = ["Dino"]

VISWORD_API = 1


@visword.hookimpl
def visword_descriptors() -> dict[str, type]:
    return {"dino": Dino}


@visword.hookimpl
def visword_recipes() -> dict[str, Path]:
    return {"dino": Path(__file__).with_name("dino.yaml")}
