"""A box and strokes as hard constraints, on a grid of any size."""

import numpy as np

from visword import DataError

Box = tuple[int, int, int, int]
_OBJECT, _BACKGROUND = 1, 2
_MAX_LABELS = 255
_SURROUND = 0.1  # of the box's mean side: so much of the outside shows the background's colours


class Seeds:
    """The outside of the box counts as a stroke on the background. The box grows to hold the other strokes."""

    def __init__(self, strokes: np.ndarray, box: Box | None, crop: bool) -> None:
        height, width = strokes.shape
        ys, xs = np.divmod(np.flatnonzero(strokes > 0), width)
        numbers = strokes[ys, xs]
        names = set(np.unique(numbers).tolist())
        if box is None and not names:
            raise DataError(
                "graph_cut needs a box around the object, or scribbles: give --box X0,Y0,X1,Y1 or --scribbles FILE "
                "(in Python, box= or scribbles=). To take the middle of each image, set its margin, as to 0.05."
            )
        if names <= {_BACKGROUND}:
            names, box = {_OBJECT}, box or (0, 0, width, height)
        if box is not None or len(names) == 1:
            names.add(_BACKGROUND)
        if len(names) > _MAX_LABELS:
            raise DataError(f"graph_cut takes at most {_MAX_LABELS} labels, and the scribbles have {len(names):,}.")
        #: Whether there are just an object and its background.
        self.cutout = len(names) == 2 and _BACKGROUND in names
        ordered = np.array(sorted(names, key=lambda name: (name != _BACKGROUND, name)), np.int32)
        #: What each label, from 0, is called in the result. The background comes first.
        self.names = np.array([0, 1], np.int32) if names == {_OBJECT, _BACKGROUND} else ordered
        order = np.argsort(ordered)
        labels = order[np.searchsorted(ordered[order], numbers)]
        self.box = None if box is None else _grown(box, ys[labels > 0], xs[labels > 0])
        #: The part of the image that is worked on.
        self.window = _around(self.box, height, width) if self.box and crop else (0, 0, width, height)
        x0, y0, x1, y1 = self.window
        within = (x0 <= xs) & (xs < x1) & (y0 <= ys) & (ys < y1)
        self._ys, self._xs, self._labels = ys[within] - y0, xs[within] - x0, labels[within]

    def at(self, shape: tuple[int, ...]) -> np.ndarray:
        """The window as uint8 of (height, width): a label plus 1, or 0 where it is free. No thin stroke is lost."""
        seeds, (x0, y0, x1, y1) = np.ones(shape[:2], np.uint8), self._box_at(shape)
        seeds[y0:y1, x0:x1] = 0
        seeds[self._scaled(self._ys, self._xs, shape)] = self._labels + 1
        return seeds

    def of_nodes(self, nodes: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """(labels, nodes) booleans. A node follows most of its strokes, or else the box."""
        count, total = len(self.names), len(areas)
        struck = nodes[self._scaled(self._ys, self._xs, nodes.shape)]
        tally = np.bincount(self._labels * total + struck, minlength=count * total).reshape(count, total).astype(float)
        tally[0] += 0.5 * self.beyond(nodes, areas)
        return (tally.argmax(axis=0) == np.arange(count)[:, None]) & (tally > 0)

    def beyond(self, nodes: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """True for the nodes that lie mostly outside the box."""
        x0, y0, x1, y1 = self._box_at(nodes.shape)
        return np.bincount(nodes[y0:y1, x0:x1].ravel(), minlength=len(areas)) < areas / 2

    def radii(self, nodes: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """Each node's distance from the centre of the box, in halves of its sides."""
        x0, y0, x1, y1 = self._box_at(nodes.shape)
        down = (2 * np.arange(nodes.shape[0]) + 1 - y0 - y1) / (y1 - y0)
        across = (2 * np.arange(nodes.shape[1]) + 1 - x0 - x1) / (x1 - x0)
        return np.bincount(nodes.ravel(), np.sqrt(down[:, None] ** 2 + across**2).ravel()) / areas

    def _box_at(self, shape: tuple[int, ...]) -> Box:
        if self.box is None:
            return 0, 0, shape[1], shape[0]
        x0, y0, x1, y1 = np.subtract(self.box, self.window[:2] * 2)
        ys, xs = self._scaled(np.array([y0, y1 - 1]), np.array([x0, x1 - 1]), shape)
        return xs[0], ys[0], xs[1] + 1, ys[1] + 1

    def _scaled(self, ys: np.ndarray, xs: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        x0, y0, x1, y1 = self.window
        return (2 * ys + 1) * shape[0] // (2 * (y1 - y0)), (2 * xs + 1) * shape[1] // (2 * (x1 - x0))


def _grown(box: Box, ys: np.ndarray, xs: np.ndarray) -> Box:
    x0, y0, x1, y1 = box
    return (
        int(xs.min(initial=x0)),
        int(ys.min(initial=y0)),
        int(xs.max(initial=x1 - 1)) + 1,
        int(ys.max(initial=y1 - 1)) + 1,
    )


def _around(box: Box, height: int, width: int) -> Box:
    x0, y0, x1, y1 = box
    more = max(round(_SURROUND * ((x1 - x0) * (y1 - y0)) ** 0.5), 2)
    return max(x0 - more, 0), max(y0 - more, 0), min(x1 + more, width), min(y1 + more, height)
