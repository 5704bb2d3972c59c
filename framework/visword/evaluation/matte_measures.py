"""Measures of a matte α against the true α*, over the trimap's unknown pixels. Each is a mean over images.

    SAD = Σ |α − α*| / 1000
    MSE = mean (α − α*)²
    gradient error = Σ (‖∇α‖ − ‖∇α*‖)² / 1000, by derivatives of a Gaussian with σ = 1.4

Rhemann, Rother, Wang, Gelautz, Kohli and Rott, "A perceptually motivated online benchmark for image matting", 2009.
"""

import numpy as np

from visword.errors import DataError
from visword.evaluation.measures import Measure, MeasureSet, averaged, check_shape, ratio
from visword.readers.labels import LabelSource, read_alpha
from visword.readers.scribbles import read_trimap
from visword.segmentations import Segmentation

_SIGMA, _RADIUS = 1.4, 4


def score_matte(
    alpha: Segmentation | LabelSource, truth: LabelSource, *, trimap: LabelSource | None = None
) -> dict[str, float]:
    """One matte's sad, mse and gradient error; the two sums are in thousands. Without a trimap, all pixels count."""
    found = alpha_of(alpha) if isinstance(alpha, Segmentation) else read_alpha(alpha)
    return _scores(found, read_alpha(truth), None if trimap is None else read_trimap(trimap))


def alpha_of(found: Segmentation) -> np.ndarray:
    """A hard cut-out is a matte of 0 and 1."""
    if found.alpha is None and found.labels.max() > 1:
        raise DataError("This segmenter gives regions, and no matte to score. The recipe matting gives one.")
    return found.labels.astype(np.float32) if found.alpha is None else found.alpha


def unknown_band(trimap: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    if trimap is None:
        return np.ones(shape, np.bool_)
    check_shape("trimap is", trimap.shape, shape)
    return (trimap > 0) & (trimap < 1)


def _scores(found: np.ndarray, true: np.ndarray, trimap: np.ndarray | None) -> dict[str, float]:
    check_shape("matte is", found.shape, true.shape)
    band = unknown_band(trimap, true.shape)
    errors, slopes = found[band] - true[band], _steepness(found)[band] - _steepness(true)[band]
    return {
        "sad": float(np.abs(errors).sum(dtype=float)) / 1000,
        "mse": float(np.square(errors).sum(dtype=float)) / max(len(errors), 1),
        "gradient": float(np.square(slopes).sum(dtype=float)) / 1000,
    }


def _steepness(alpha: np.ndarray) -> np.ndarray:
    """The filter's squares sum to 1, as in the published scores."""
    import cv2

    x = np.arange(-_RADIUS, _RADIUS + 1)
    bell = np.exp(-(x**2) / (2 * _SIGMA**2))
    smooth, slope = (taps / np.linalg.norm(taps) for taps in (bell, x * bell))
    across, down = (
        cv2.sepFilter2D(alpha, cv2.CV_32F, *taps, borderType=cv2.BORDER_REPLICATE)
        for taps in ((slope, smooth), (smooth, slope))
    )
    return np.hypot(across, down, out=across)


MATTE_MEASURES = MeasureSet(
    name="matte",
    measures=(
        Measure("sad", "SAD", ratio(1, 0), lower_is_better=True, digits=3),
        Measure("mse", "MSE", ratio(2, 0), lower_is_better=True, digits=5),
        Measure("gradient", "gradient error", ratio(3, 0), lower_is_better=True, digits=3),
    ),
    read_truth=lambda case: [read_alpha(case.truth)],
    counter=lambda truth, hints: lambda found: averaged(_scores(found, truth[0], hints.trimap)),
    take=alpha_of,
    read_result=read_alpha,
    legend="All are 0 at best, and taken in the trimap's unknown band where there is one. The sums are in thousands.",
)
