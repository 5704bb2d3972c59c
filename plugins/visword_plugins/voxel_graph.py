"""The space-time graph of a stack of frames, and the optical flow that steers it."""

from typing import Any

import cv2
import numpy as np

from visword import compiled

_FLOW_SIDE = 32  # the search needs this many pixels each way
_UNEXPLAINED = 0.3  # the share of the change that trusted flow may leave
# Distances are rounded up to this many steps a unit. Equal edges are then visited in the order of memory, which is
# much faster than at random.
_STEPS = np.float32(4)
_ALMOST_ONE = np.float32(0.99)  # rounding errors in a flat area stay zero


def backward_flow(lab: np.ndarray) -> np.ndarray:
    """(T, H, W, 2): how far in x and y each pixel of L*a*b* frames lies from its place in the frame before.

    It is found by dense inverse search (Kroeger et al. 2016). The first frame takes the second's.
    """
    height, width = lab.shape[1:3]
    margins = ((0, 0), (0, max(_FLOW_SIDE - height, 0)), (0, max(_FLOW_SIDE - width, 0)))
    grey = np.pad((2.55 * lab[..., 0]).astype(np.uint8), margins, "edge")
    search: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setVariationalRefinementIterations(0)
    flow = np.zeros((*grey.shape, 2), np.float32)
    for t in range(1, len(lab)):
        flow[t] = search.calc(grey[t], grey[t - 1], None)
    flow[0] = flow[min(1, len(flow) - 1)]
    return np.ascontiguousarray(flow[:, :height, :width])


def trusted_flow(lab: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The flow where it explains the change around a pixel much better than standing still does, and else zero.

    Flow bleeds across the outlines of moving things, where it would tie them to the background.
    """
    places = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in lab.shape[2:0:-1])))
    grey, trusted = (2.55 * lab[..., 0]).astype(np.uint8), np.zeros_like(flow)
    for t in range(1, len(lab)):
        moved = cv2.remap(grey[t - 1], places + flow[t], None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        left, change = (cv2.blur(cv2.absdiff(before, grey[t]), (5, 5)) for before in (moved, grey[t - 1]))
        cv2.copyTo(flow[t], (left < np.float32(_UNEXPLAINED) * change).view(np.uint8), trusted[t])
    return trusted


def own_motion(flow: np.ndarray) -> np.ndarray:
    """The flow less each frame's median, which is the camera's, as signed roots: slow motions lie further apart."""
    camera = np.median(flow[:, ::8, ::8], axis=(1, 2)).astype(np.float32)
    motion = flow.reshape(*flow.shape[:2], -1) - np.tile(camera, flow.shape[2])[:, None]
    return np.copysign(np.sqrt(np.abs(motion)), motion).reshape(flow.shape)


@compiled
def voxel_graph(lab: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's edges to the left, above and in the frame before, as flat positions, and their distances.

    `lab` is (T, H, W, 3). Time edges follow `flow`, unless it is empty.
    """
    frames, height, width = lab.shape[:3]
    colors = lab.reshape(-1, 3)
    pairs, weights = np.empty((3 * len(colors), 2), np.int32), np.empty(3 * len(colors), np.float32)
    count = here = 0
    for t in range(frames):
        for y in range(height):
            for x in range(width):
                u, v = x, y
                if len(flow):
                    u = min(max(int(x + flow[t, y, x, 0] + 0.5), 0), width - 1)
                    v = min(max(int(y + flow[t, y, x, 1] + 0.5), 0), height - 1)
                for there in (here - 1 if x else -1, here - width if y else -1, ((t - 1) * height + v) * width + u):
                    if there >= 0:
                        total = np.float32(0)
                        for c in range(3):
                            total += (colors[np.uint64(here), c] - colors[np.uint64(there), c]) ** 2
                        pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = there, here
                        weights[np.uint64(count)] = np.floor(np.sqrt(total) * _STEPS + _ALMOST_ONE) / _STEPS
                        count += 1
                here += 1
    return pairs[:count], weights[:count]


@compiled
def crossing_edges(labels: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat `labels` at both ends of the edges that lie between two regions."""
    first, second = np.empty(len(pairs) + 1, np.int32), np.empty(len(pairs) + 1, np.int32)
    count = np.uint64(0)
    for edge in range(len(pairs)):
        a, b = labels[np.uint32(pairs[edge, 0])], labels[np.uint32(pairs[edge, 1])]
        first[count], second[count] = a, b
        count += np.uint64(a != b)
    return first[:count], second[:count]
