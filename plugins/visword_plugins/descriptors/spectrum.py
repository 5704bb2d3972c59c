"""The power spectrum of a patch in polar form, which rotation and flips do not change.

A patch is brought to 32×32 pixels, loses its mean and is multiplied by a round Hann window. With P its power
at the frequency of radius ρ (cycles a patch) and direction θ, ring r and harmonic m have

    c(r, m) = Σ exp(−(ρ − r)²) · ρ · P(ρ, θ) · exp(i m θ)

Turning the patch changes only the phase of c. A row holds, for the 16 rings,

    ln(1 + 1000 · c(r, 0) / Σ_r c(r, 0)) / 4     how strong detail of period 32 / r is
    |c(r, m)| / c(r, 0),  m = 2, 4, 6            how much of it is stripes, a square weave or a honeycomb

The factor ρ levels the rings of natural images, whose power falls as 1 / ρ². The last ring takes all beyond it.
"""

from functools import cache

import cv2
import numpy as np

from visword import Descriptor, Features, Keypoints, Traits, compiled, to_float, to_grey

_SIDE = 32
_RINGS, _HARMONICS = _SIDE // 2, (0, 2, 4, 6)
_WIDTH = _RINGS * len(_HARMONICS)
_BLOCK = 64  # patches whose transforms stay in the cache


class Spectrum(Descriptor):
    """Strength and symmetry of detail at 16 frequencies. Rotation, flips and exposure do not change it."""

    def check(self, given: Traits) -> Traits:
        return Traits(width=_WIDTH)

    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        grey, rows = to_grey(to_float(image)), np.empty((len(keypoints), _WIDTH), np.float32)
        octaves = np.floor(np.log2(np.maximum(keypoints.size / _SIDE, 1)))
        for octave in range(int(octaves.max(initial=-1)) + 1):
            grey = cv2.pyrDown(grey) if octave else np.ascontiguousarray(grey)
            chosen = np.flatnonzero(octaves == octave)
            for start in range(0, len(chosen), _BLOCK):
                which = chosen[start : start + _BLOCK]
                patches = _cut(grey, keypoints.xy[which] / 2**octave, keypoints.size[which] / 2**octave, _window())
                rows[which] = _invariants(_power(patches) @ _ring_weights())
        return Features(keypoints, rows)


@cache
def _window() -> np.ndarray:
    radius = np.hypot(*(np.indices((_SIDE, _SIDE)) - (_SIDE - 1) / 2)) / (_SIDE / 2 + 0.5)
    return (np.cos(np.pi / 2 * np.minimum(radius, 1)) ** 2).astype(np.float32)


@cache
def _fourier() -> tuple[np.ndarray, np.ndarray]:
    """The transform along x, of real rows to half a spectrum, and along y."""
    matrix = np.fft.fft(np.eye(_SIDE)).astype(np.complex64)
    return matrix[:, : _RINGS + 1].copy().view(np.float32), matrix


@cache
def _ring_weights() -> np.ndarray:
    """From half a spectrum to the real and imaginary part of each c(r, m)."""
    v, u = np.meshgrid(np.fft.fftfreq(_SIDE, 1 / _SIDE), np.arange(_RINGS + 1), indexing="ij")
    radius, direction = np.hypot(u, v)[..., None], np.arctan2(v, u)[..., None]
    # Rings with sharper edges would weigh the lattice of frequencies differently along and between its axes.
    rings = np.exp(-np.square(np.minimum(radius, _RINGS) - np.arange(1, _RINGS + 1)))
    rings[rings < 1e-9] = 0  # products with such weights would be subnormal, and slow
    mirrored = np.where(u % _RINGS, 2, 1)[..., None]  # these stand for the other half too
    turns = np.exp(1j * direction * _HARMONICS)
    # The highest frequency of an axis is its own opposite, so it counts for both directions.
    turns = np.where(((u == _RINGS) | (v == -_RINGS))[..., None], turns.real, turns)
    weights = turns[..., None] * (mirrored * radius * rings)[..., None, :]
    return weights.astype(np.complex64).reshape(-1, _WIDTH).view(np.float32)


def _power(patches: np.ndarray) -> np.ndarray:
    """At this size, two matrix products over all patches are quicker than an FFT of each."""
    along_x, along_y = _fourier()
    half = (patches.reshape(-1, _SIDE) @ along_x).view(np.complex64).reshape(_SIDE, -1)
    return _squares((along_y @ half).reshape(_SIDE, -1, _RINGS + 1))


@compiled
def _squares(spectra: np.ndarray) -> np.ndarray:
    power = np.empty((spectra.shape[1], _SIDE * (_RINGS + 1)), np.float32)
    for i in range(len(power)):
        for v in range(_SIDE):
            for u in range(_RINGS + 1):
                power[i, v * (_RINGS + 1) + u] = spectra[v, i, u].real ** 2 + spectra[v, i, u].imag ** 2
    return power


def _invariants(parts: np.ndarray) -> np.ndarray:
    c = np.abs(parts.view(np.complex64)).reshape(len(parts), len(_HARMONICS), _RINGS)
    total = c[:, :1].sum(axis=2, keepdims=True) + np.float32(1e-30)
    c /= total
    c[:, 1:] /= c[:, :1] + np.float32(1e-6)  # a ring that holds only rounding errors has no shape
    c[:, 0] = np.log1p(1000 * c[:, 0]) / 4
    return c.reshape(len(c), _WIDTH)


@compiled
def _cut(grey: np.ndarray, xy: np.ndarray, sizes: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The windowed patches, indexed by y, patch and x."""
    patches, patch = np.empty((_SIDE, len(xy), _SIDE), np.float32), np.empty((_SIDE, _SIDE), np.float32)
    area = window.sum()
    for i in range(len(xy)):
        _sample(grey, xy[i, 0], xy[i, 1], sizes[i] / _SIDE, patch)
        # Measured from one of its own pixels, a flat patch is exactly zero.
        base, total = patch[_RINGS, _RINGS], np.float32(0)
        for v in range(_SIDE):
            for u in range(_SIDE):
                patch[v, u] -= base
                total += window[v, u] * patch[v, u]
        for v in range(_SIDE):
            for u in range(_SIDE):
                patches[v, i, u] = window[v, u] * (patch[v, u] - total / area)
    return patches


@compiled
def _sample(grey: np.ndarray, x: float, y: float, step: float, patch: np.ndarray) -> None:
    height, width = grey.shape
    x, y = x - step * (_SIDE - 1) / 2, y - step * (_SIDE - 1) / 2
    if step == 1:
        # Whole pixels, since interpolation would damp the finest detail.
        x, y = np.floor(x + 0.5), np.floor(y + 0.5)
        if 0 <= x <= width - _SIDE and 0 <= y <= height - _SIDE:
            for v in range(_SIDE):
                source = grey[int(y) + v, int(x) :]
                for u in range(_SIDE):
                    patch[v, u] = source[u]
            return
    for v in range(_SIDE):
        top, bottom, down = _neighbours(y + v * step, height)
        for u in range(_SIDE):
            left, right, across = _neighbours(x + u * step, width)
            above = grey[top, left] + across * (grey[top, right] - grey[top, left])
            below = grey[bottom, left] + across * (grey[bottom, right] - grey[bottom, left])
            patch[v, u] = above + down * (below - above)


@compiled(forceinline=True)
def _neighbours(place: float, length: int) -> tuple[int, int, float]:
    place = min(place, length - 1) if place > 0 else 0.0
    return int(place), min(int(place) + 1, length - 1), place - int(place)
