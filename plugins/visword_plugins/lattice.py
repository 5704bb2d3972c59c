"""What the grid detector tells descriptors about its keypoints."""

from typing import NamedTuple


class Lattice(NamedTuple):
    """Square patches of one size, in rows. The first one's centre is (x, y)."""

    size: float
    step: int
    x: float
    y: float
    columns: int
    rows: int


class Lattices(tuple[Lattice, ...]):
    """In `Keypoints.shared`: the keypoints are those of these lattices, one after the other."""
