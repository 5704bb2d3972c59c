"""Colour and texture as a small code for each pixel, so that any region has a histogram of them.

Words and textons (Malik, Belongie, Leung and Shi 2001) are learned from the image itself. A word's *company* is the
distribution of the words found a few pixels from it. The black and the white of a zebra keep the same company, which
tells a pattern from a boundary (after Isola, Zoran, Krishnan and Adelson 2014).
"""

from typing import NamedTuple

import cv2
import numpy as np

from visword import compiled, resample
from visword_plugins.contours.gradient import smoothed
from visword_plugins.nearest import WordSearch
from visword_plugins.vocabularies.kmeans import KMeans

#: The pixels from which words are learned.
_SAMPLE = 3000
#: The distances, in pixels, at which words keep company.
_REACHES = (2, 5)
#: Channels are cut into this many steps, which are then shared among fewer bins.
_STEPS = 64


class Cue(NamedTuple):
    codes: np.ndarray  #: (H, W) uint8
    bins: np.ndarray  #: (codes, bins) float32, each code's share in each bin; the rows sum to 1

    def histograms(self, labels: np.ndarray, count: int) -> np.ndarray:
        """(count, bins) float32, each row summing to the area of its region."""
        return _count(labels, self.codes, count, len(self.bins)) @ self.bins


def color_cues(lab: np.ndarray, seed: int) -> dict[str, Cue]:
    """The cues of `weighted_lab` colours."""
    words = _words(smoothed(lab, 0.7), 48, seed)
    lightness, a, b = cv2.split(lab)
    cues = {"lightness": _soft(lightness, 0, 100, 16), "color words": words, "color company": _company(words)}
    # In a grey image, the chroma would only make all regions look more alike.
    if max(np.ptp(a), np.ptp(b)) > 1:
        cues |= {"red-green": _soft(a, -60, 80, 24), "yellow-blue": _soft(b, -80, 130, 24)}
    return cues


def texture_cues(lab: np.ndarray, seed: int) -> dict[str, Cue]:
    """The cues of first and second derivatives of the lightness at two scales, taken at every other pixel."""
    lightness = np.ascontiguousarray(lab[..., 0])
    fine, coarse = _derivatives(lightness, 0.7), _derivatives(lightness, 1.6)
    responses = cv2.merge([each[::2, ::2] for each in fine + coarse])
    # Weber's law: the pattern of the responses counts for more than their size.
    size = np.sqrt(np.einsum("yxc,yxc->yx", responses, responses)) + np.float32(1e-6)
    responses *= (np.log1p(size) / size)[..., None]
    energies = [np.log(smoothed(np.abs(each), 1.5)[::2, ::2] + np.float32(0.2)) for each in fine[:4] + coarse[:4]]
    surfaces = cv2.merge([*energies, lab[::2, ::2] * np.float32(0.1)])
    textons, materials = (_words(values, 32, seed) for values in (responses, surfaces))
    company = _company(Cue(resample(materials.codes, lab.shape), materials.bins))
    return {
        "textons": Cue(resample(textons.codes, lab.shape), textons.bins),
        # The company of the company, four times over, spans the coarser patterns.
        "material company": Cue(company.codes, np.linalg.matrix_power(company.bins, 4)),
        "directions": _directions(fine[0], fine[1]),
    }


def _derivatives(lightness: np.ndarray, sigma: float) -> list[np.ndarray]:
    """x, y, xx, yy and xy, scaled so that they compare between blurs."""
    blurred = smoothed(lightness, sigma)
    return [
        cv2.Sobel(blurred, -1, dx, dy, scale=sigma / 8 if dx + dy == 1 else sigma**2 / 3)
        for dx, dy in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    ]


def _words(values: np.ndarray, count: int, seed: int) -> Cue:
    rows = values.reshape(-1, values.shape[2])
    sample = rows[np.random.default_rng(seed).integers(len(rows), size=_SAMPLE)]
    nearest = WordSearch(KMeans(words=count, rounds=3).fit(sample, seed=seed).words_).nearest(rows)[0]
    return Cue(nearest.astype(np.uint8).reshape(values.shape[:2]), np.eye(count, dtype=np.float32))


def _company(words: Cue) -> Cue:
    codes, count = np.ascontiguousarray(words.codes), len(words.bins)
    # The small diagonal serves a word without neighbours.
    together = 1e-3 * words.bins + sum(_count_neighbors(codes, reach, count) for reach in _REACHES)
    together += together.T
    return Cue(codes, together / together.sum(axis=1, keepdims=True))


def _soft(channel: np.ndarray, low: float, high: float, bins: int) -> Cue:
    steps = ((channel - low) * (_STEPS / (high - low))).clip(0, _STEPS - 1).astype(np.uint8)
    gaps = (np.arange(_STEPS)[:, None] + 0.5) * bins / _STEPS - (np.arange(bins) + 0.5)
    # The floor keeps the far bins from becoming denormal numbers, which are slow.
    shares = np.exp(-0.5 * np.minimum((gaps / 0.6) ** 2, 40)).astype(np.float32)
    return Cue(steps, shares / shares.sum(axis=1, keepdims=True))


def _directions(dx: np.ndarray, dy: np.ndarray) -> Cue:
    """Eight directions in half a turn, for weak, middling and strong gradients."""
    size, angle = cv2.cartToPolar(dx, dy)
    direction = (angle * np.float32(8 / np.pi) + np.float32(0.5)).astype(np.uint8) & 7
    return Cue(direction + 8 * ((size > 0.7).view(np.uint8) + (size > 3)), np.eye(24, dtype=np.float32))


@compiled
def _count(labels: np.ndarray, codes: np.ndarray, regions: int, count: int) -> np.ndarray:
    counts = np.zeros((regions, count), np.int32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            counts[np.uint32(labels[y, x]), codes[y, x]] += 1
    return counts.astype(np.float32)


@compiled
def _count_neighbors(codes: np.ndarray, reach: int, count: int) -> np.ndarray:
    counts = np.zeros((count, count), np.float32)
    height, width = codes.shape
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            counts[codes[y, x], codes[min(y + reach, height - 1), x]] += 1
            counts[codes[y, x], codes[y, min(x + reach, width - 1)]] += 1
    return counts
