"""The tokens of DINOv2 (Oquab et al. 2023) as descriptors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from visword import Descriptor, Features, Keypoints, RecipeError, Traits, param
from visword_dino.checkpoints import SMALL
from visword_dino.patches import centres, patches_under

#: The tokens of one batch. Each worker holds them a few times over, at 1.5 kB each with the small model.
_MOST_TOKENS = 1 << 18


@dataclass(kw_only=True)
class Dino(Descriptor):
    """Learned features of a vision transformer: a token for each patch, and a class token for the image."""

    needs_keypoints = False

    model: str = param(SMALL, "A DINOv2 model on the hub, or a folder with config.json and model.safetensors.")
    tokens: Literal["patches", "class", "both"] = param(
        "patches", "A row for each patch; one row with the class token; or each patch's row, then the class token."
    )
    patches: int = param(256, "The whole image is resized to about this many patches, in its own shape.", ge=1, le=4096)
    layers: int = param(1, "The tokens of this many last layers are joined.", ge=1, le=24)
    device: Literal["auto", "cpu", "cuda", "mps"] = param("auto", "auto takes a GPU where there is one.")
    precision: Literal["auto", "float32", "bfloat16"] = param(
        "auto", "Of the matrix products. auto takes bfloat16 on processors that have instructions for it."
    )
    batch_size: int = param(8, "Images that go to a GPU together.", ge=1, le=256)

    def validate(self) -> None:
        if (count := self.batch_size * self.patches * self.layers) > _MOST_TOKENS:
            raise RecipeError(
                f"batch_size × patches × layers is {count:,}; above {_MOST_TOKENS:,} it takes too much memory. "
                "Lower batch_size."
            )

    def check(self, given: Traits) -> Traits:
        return Traits(signed=True)

    def describe(self, image: np.ndarray, keypoints: Keypoints | None = None) -> Features:
        """With no keypoints, a row for each patch. Otherwise, for each keypoint, the row of the patch under it."""
        return self.describe_batch([image], [keypoints])[0]

    def describe_batch(self, images: Sequence[np.ndarray], keypoints: Sequence[Keypoints | None]) -> list[Features]:
        from visword_dino.running import find_tokens, load

        found = find_tokens(load(self.model, self.device, self.precision), images, self.patches, self.layers)
        return [
            self._features(image.shape[0], image.shape[1], given, *tokens)
            for image, given, tokens in zip(images, keypoints, found, strict=True)
        ]

    def _features(
        self, height: int, width: int, given: Keypoints | None, class_token: np.ndarray, grid: np.ndarray
    ) -> Features:
        if self.tokens == "class":
            return Features(centres(height, width, 1, 1), class_token[None].copy())
        keypoints = given or centres(height, width, grid.shape[0], grid.shape[1])
        rows = grid[patches_under(keypoints.xy, height, width, grid.shape[0], grid.shape[1])]
        if self.tokens == "both":
            rows = np.hstack([rows, np.broadcast_to(class_token, (len(rows), len(class_token)))])
        return Features(keypoints, rows)
