"""The object's own colours (Germer, Uelwer, Conrad and Harmeling 2020). Each pixel's F and B minimise

    (αF + (1 − α)B − I)² + Σ_n (ε + ω|α − α_n|) · ((F − F_n)² + (B − B_n)²)

over its four neighbours n. A few sweeps at each size of a pyramid carry the colours far enough.
"""

import cv2
import numpy as np

from visword import compiled, to_float, to_uint8

_EPSILON, _OMEGA = 1e-3, 0.1
_SWEEPS, _SMALL_SWEEPS, _SMALL_SIDE = 2, 10, 32


def foreground_colors(image: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """F in the image's shape and type. Opaque pixels keep their colours exactly."""
    layers = _layers(np.atleast_3d(to_float(image)), np.ascontiguousarray(alpha, np.float32))
    colors = layers[..., : layers.shape[2] // 2].reshape(image.shape)
    colors = to_uint8(colors) if image.dtype == np.uint8 else colors.copy()
    np.copyto(np.atleast_3d(colors), np.atleast_3d(image), where=(alpha >= 1)[..., None])
    return colors


def _layers(colors: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """(H, W, 2 · channels): F, then B."""
    height, width = alpha.shape
    if max(height, width) <= 2:
        layers = np.concatenate([colors, colors], axis=2)
    else:
        half = ((width + 1) // 2, (height + 1) // 2)
        small, small_alpha = (cv2.resize(plane, half, interpolation=cv2.INTER_AREA) for plane in (colors, alpha))
        layers = cv2.resize(_layers(small.reshape(*small_alpha.shape, -1), small_alpha), (width, height))
    colors = np.ascontiguousarray(colors)
    for _ in range(_SMALL_SWEEPS if max(height, width) <= _SMALL_SIDE else _SWEEPS):
        _sweep(colors, alpha, layers)
    return layers


@compiled
def _sweep(colors: np.ndarray, alpha: np.ndarray, layers: np.ndarray) -> None:
    """The minimum is the neighbours' weighted mean, moved along (α, 1 − α) towards a mixture that equals I."""
    height, width, channels = colors.shape
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            left, right, a = max(x - 1, 0), min(x + 1, width - 1), alpha[y, x]
            w0, w1 = _EPSILON + _OMEGA * abs(a - alpha[up, x]), _EPSILON + _OMEGA * abs(a - alpha[down, x])
            w2, w3 = _EPSILON + _OMEGA * abs(a - alpha[y, left]), _EPSILON + _OMEGA * abs(a - alpha[y, right])
            total = w0 + w1 + w2 + w3
            for c in range(2 * channels):
                across = w2 * layers[y, left, c] + w3 * layers[y, right, c]
                layers[y, x, c] = (w0 * layers[up, x, c] + w1 * layers[down, x, c] + across) / total
            for c in range(channels):
                front, back = layers[y, x, c], layers[y, x, channels + c]
                move = (colors[y, x, c] - a * front - (1 - a) * back) / (total + a * a + (1 - a) * (1 - a))
                layers[y, x, c] = min(max(front + a * move, 0), 1)
                layers[y, x, channels + c] = min(max(back + (1 - a) * move, 0), 1)
