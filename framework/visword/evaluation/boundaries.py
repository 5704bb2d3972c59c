"""Thin boundaries, and one-to-one matching of their pixels within a distance.

Martin, Fowlkes and Malik, "Learning to detect natural image boundaries", 2004. The thinning is that of
Guo and Hall, "Parallel thinning with two-subiteration algorithms", 1989.
"""

from functools import cache, lru_cache

import numpy as np

from visword.jit import compiled

#: Pixels may match within this share of the image's diagonal.
TOLERANCE = 0.0075

# A pixel's neighbours as (dy, dx), anticlockwise from the east.
_RING = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
_UNTESTED = 3


def thin_boundaries(labels: np.ndarray) -> np.ndarray:
    """The (y, x) of the boundary pixels, by rows: those whose 2×2 block holds several labels, thinned."""
    framed = np.zeros((labels.shape[0] + 2, labels.shape[1] + 2), np.bool_)
    edge, across = framed[1:-1, 1:-1], labels[:, :-1] != labels[:, 1:]
    edge[:, :-1] = across
    edge[:-1, :-1] |= across[1:]
    edge[:-1] |= labels[:-1] != labels[1:]
    places, width = np.flatnonzero(framed), framed.shape[1]
    image = framed.ravel() * np.uint8(_UNTESTED)
    _thin(image, places.copy(), _RING @ (width, 1), _removable(), np.empty_like(places))
    return np.stack(np.divmod(places[image[places] > 0], width), axis=1) - 1


class Matcher:
    """Pairs the pixels of a found boundary with those of any number of true ones."""

    def __init__(self, found: np.ndarray, shape: tuple[int, ...], radius: float) -> None:
        self._count = len(found)
        self._offsets, self._reach = _disc(radius)
        self._margin = len(self._reach) // 2
        self._width = shape[1] + 2 * self._margin
        # before[p] counts the found pixels ahead of place p, so those in a row of the disc are a range of numbers.
        ends = np.diff(self._places(found), prepend=-1, append=(shape[0] + 2 * self._margin) * self._width)
        self._before = np.repeat(np.arange(len(ends), dtype=np.int32), ends)

    def match(self, true: np.ndarray) -> np.ndarray:
        """For each found pixel, the number of its true pixel or −1. There are as many pairs as there can be."""
        places, rows = self._places(true), np.arange(-self._margin, self._margin + 1) * self._width
        owner, partner, waiting = np.full(self._count, -1), np.full(len(true), -1), np.arange(len(true))
        _pair_nearest(places, self._before, self._offsets @ (self._width, 1), owner, partner, waiting)
        came_from = np.full(self._count, -1)
        _augment(places, self._before, rows - self._reach, rows + self._reach + 1, owner, partner, came_from, waiting)
        return owner

    def _places(self, points: np.ndarray) -> np.ndarray:
        """Positions in a flat image with a margin, in which no disc leaves its rows."""
        return (points[:, 0] + self._margin) * self._width + points[:, 1] + self._margin


@lru_cache(16)
def _disc(radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The offsets within the radius, nearest first, and how far each row of them reaches."""
    steps = np.arange(-int(radius), int(radius) + 1)
    squares = steps[:, None] ** 2 + steps**2
    inside = squares <= radius**2
    return (np.argwhere(inside) - int(radius))[np.argsort(squares[inside], kind="stable")], inside.sum(axis=1) // 2


@cache
def _removable() -> np.ndarray:
    """For each of the two passes and each pattern of the ring's eight bits, whether the pixel goes."""
    ring = (np.arange(256) >> np.arange(8)[:, None]) & 1
    sides, corners, following = ring[::2], ring[1::2], np.roll(ring[::2], -1, axis=0)
    one_piece = ((1 - sides) & (corners | following)).sum(axis=0) == 1
    neighbours = np.minimum((sides | corners).sum(axis=0), (corners | following).sum(axis=0))
    sheltered = (corners | following | (1 - np.roll(corners, 1, axis=0))) & sides
    return one_piece & (neighbours >= 2) & (neighbours <= 3) & (sheltered[::2] == 0)


@compiled
def _thin(image: np.ndarray, active: np.ndarray, ring: np.ndarray, removable: np.ndarray, gone: np.ndarray) -> None:
    """A pixel that outlives both passes rests until a neighbour goes, or a solid area would cost its width in scans.

    `image` is 0 off the boundary, and on it 1 more than the passes that the pixel still faces.
    """
    count, turn = len(active), 0
    while count:
        kept = removed = 0
        for i in range(count):
            place, pattern = active[i], 0
            for bit in range(8):
                pattern |= (image[place + ring[bit]] > 0) << bit
            if removable[turn, pattern]:
                gone[removed] = place
                removed += 1
            else:
                image[place] -= 1
                active[kept] = place
                kept += image[place] > 1
        for i in range(removed):
            image[gone[i]] = 0
        for i in range(removed):
            for step in ring:
                place = gone[i] + step
                if image[place] == 1:
                    active[kept] = place
                    kept += 1
                if image[place]:
                    image[place] = _UNTESTED
        count, turn = kept, 1 - turn


@compiled
def _pair_nearest(
    places: np.ndarray,
    before: np.ndarray,
    offsets: np.ndarray,
    owner: np.ndarray,
    partner: np.ndarray,
    waiting: np.ndarray,
) -> None:
    """Greedy pairs, the shortest first. Precision depends on which found pixels are taken, not only on how many."""
    count = len(waiting)
    for offset in offsets:
        left = 0
        for i in range(count):
            true = waiting[i]
            found = before[places[true] + offset]
            if before[places[true] + offset + 1] > found and owner[found] < 0:
                owner[found], partner[true] = true, found
            else:
                waiting[left] = true
                left += 1
        count = left


@compiled
def _augment(
    places: np.ndarray,
    before: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    owner: np.ndarray,
    partner: np.ndarray,
    came_from: np.ndarray,
    queue: np.ndarray,
) -> None:
    """From each single true pixel, search by breadth for a chain of exchanges that ends at a free found pixel.

    What a failed search has visited can never be on such a chain, so it stays marked in `came_from`.
    """
    for root in range(len(places)):
        if partner[root] >= 0:
            continue
        queue[0], head, tail, free = root, 0, 1, -1
        while head < tail and free < 0:
            true = queue[head]
            head += 1
            for row in range(len(starts)):
                for found in range(before[places[true] + starts[row]], before[places[true] + ends[row]]):
                    if came_from[found] < 0 and free < 0:
                        came_from[found] = true
                        if owner[found] < 0:
                            free = found
                        else:
                            queue[tail] = owner[found]
                            tail += 1
        if free < 0:
            continue
        found = free
        while found >= 0:
            true = came_from[found]
            owner[found] = true
            partner[true], found = found, partner[true]
        # The exchange only shuffles the visited pixels among the queue's true pixels.
        for i in range(tail):
            came_from[partner[queue[i]]] = -1
