"""Keypoints, and the descriptors that belong to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from PIL import Image


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Places in one image. The centre of the top left pixel is (0, 0).

    Treat the arrays as read-only: a detector may hand the same ones to many images.
    """

    xy: np.ndarray  #: (n, 2) float32
    size: np.ndarray  #: (n,) float32, the side of the square that a descriptor should cover, in pixels
    angle: np.ndarray  #: (n,) float32, radians from the x axis towards the y axis
    response: np.ndarray  #: (n,) float32, larger for stronger keypoints
    image_size: tuple[int, int]  #: width and height
    shared: Any = None  #: work of the detector that a descriptor may reuse, such as a scale space

    @classmethod
    def at(
        cls,
        xy: Any,
        image_size: tuple[int, int],
        *,
        size: Any = 16,
        angle: Any = 0,
        response: Any = 0,
        shared: Any = None,
    ) -> "Keypoints":
        """Keypoints from any array-likes. A single size, angle or response serves them all."""
        points = np.array(xy, np.float32, order="C").reshape(-1, 2)
        size, angle, response = (np.full(len(points), v, np.float32) for v in (size, angle, response))
        return cls(points, size, angle, response, image_size, shared)

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: np.ndarray | slice) -> "Keypoints":
        """A selection. It leaves `shared` behind, which describes the whole set."""
        return Keypoints(self.xy[which], self.size[which], self.angle[which], self.response[which], self.image_size)

    def rescaled(self, image_size: tuple[int, int]) -> "Keypoints":
        """The same places in a copy of the image of another size."""
        scale = np.divide(image_size, self.image_size, dtype=np.float32)
        xy, size = (self.xy + 0.5) * scale - 0.5, self.size * scale.mean()
        return replace(self, xy=xy, size=size, image_size=image_size, shared=None)

    def draw(self, image: np.ndarray | None = None) -> "Image.Image":
        """A small picture of the keypoints, on the image if it is given."""
        from visword.drawing import draw_image, draw_points

        ground = draw_image(image, self.image_size)
        points = self.rescaled(ground.size)
        return draw_points(ground, points.xy, points.size, points.angle)

    def _repr_png_(self) -> bytes:
        from visword.drawing import png

        return png(self.draw())


class Features(NamedTuple):
    """One descriptor row for each keypoint: float32, or uint8 that packs the bits of a binary descriptor."""

    keypoints: Keypoints
    descriptors: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        """The features of several parts of one image."""
        columns = zip(*((k.xy, k.size, k.angle, k.response, rows) for k, rows in parts), strict=True)
        xy, size, angle, response, rows = map(np.concatenate, columns)
        return cls(Keypoints(xy, size, angle, response, parts[0].keypoints.image_size), rows)

    def take(self, which: np.ndarray | slice) -> "Features":
        return Features(self.keypoints[which], self.descriptors[which])
