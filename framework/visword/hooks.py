"""The hooks through which plugins offer components and recipes.

A hook only registers. It maps names to classes, or to "module:Class" strings that are imported on use.
"""

from collections.abc import Mapping
from os import PathLike
from typing import Protocol

import pluggy

#: Rises when a contract changes so that earlier plugins break. A plugin states its own as `VISWORD_API`.
API_VERSION = 1

hookimpl = pluggy.HookimplMarker("visword")
hookspec = pluggy.HookspecMarker("visword")

Offers = Mapping[str, type | str]


class Hooks(Protocol):
    @hookspec
    def visword_preprocessors(self) -> Offers:
        """Image → image."""

    @hookspec
    def visword_detectors(self) -> Offers:
        """Image → keypoints."""

    @hookspec
    def visword_descriptors(self) -> Offers:
        """Image and keypoints → one row for each keypoint."""

    @hookspec
    def visword_transforms(self) -> Offers:
        """Rows → rows, for `project` and `normalize`."""

    @hookspec
    def visword_vocabularies(self) -> Offers:
        """A sample of descriptors → words."""

    @hookspec
    def visword_coders(self) -> Offers:
        """Descriptors and a vocabulary → codes."""

    @hookspec
    def visword_poolers(self) -> Offers:
        """Codes and keypoints → the image's vector."""

    @hookspec
    def visword_kernels(self) -> Offers:
        """Two sets of vectors → a Gram matrix."""

    @hookspec
    def visword_classifiers(self) -> Offers:
        """Vectors and labels → scores."""

    @hookspec
    def visword_indexes(self) -> Offers:
        """Features and their words → ranked images."""

    @hookspec
    def visword_verifiers(self) -> Offers:
        """Two images' features → a geometric fit."""

    @hookspec
    def visword_segmenters(self) -> Offers:
        """Image and hints → segmentation."""

    @hookspec
    def visword_recipes(self) -> Mapping[str, str | PathLike[str]]:
        """Recipe names mapped to YAML files."""


def hook_name(kind: str) -> str:
    return "visword_" + {"vocabulary": "vocabularies", "index": "indexes"}.get(kind, f"{kind}s")
