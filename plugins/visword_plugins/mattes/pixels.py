"""The finest level of the matting solver: the Laplacian's rows for the unknown pixels, and their first grid.

Nodes lie between pixels, every `CELL`. The two pixels beside a node belong to it alone, and the next two are shared
with the next node. Pixels that share a window then never belong to nodes two apart, so a node has eight neighbours.
"""

import numpy as np

from visword import compiled, to_float
from visword_plugins.double_runs import RUN, add_scaled, set_zero
from visword_plugins.graphs.matting import matting_stencil
from visword_plugins.graphs.stencils import pixel_numbers
from visword_plugins.mattes.nodes import Cycle, Grid

CELL = 4
# Without reordering, the sums of a stencil's five rows stay apart and run at once.
_IN_ORDER = {"contract"}


class System:
    """L among the unknown pixels. Vectors have one entry for each of them, by rows."""

    def __init__(self, image: np.ndarray, unknown: np.ndarray, epsilon: float) -> None:
        self.stencil = matting_stencil(image, unknown, epsilon)
        flat = np.flatnonzero(unknown)
        self.places = np.stack(np.divmod(flat.astype(np.uint32), np.uint32(unknown.shape[1])), axis=1)
        # Red, green and blue, or the grey three times; and 1.
        self.colors = np.ones((len(flat), 4), np.float32)
        self.colors[:, :3] = to_float(image.reshape(unknown.size, -1).take(flat, axis=0)) - 0.5
        # Whole cells, with a rim of two pixels.
        rim = [(2, 2 + -side % CELL) for side in unknown.shape]
        self.plane = np.zeros([side + sum(ends) for side, ends in zip(unknown.shape, rim, strict=True)])
        used = np.zeros([side // CELL for side in self.plane.shape], np.bool_)
        _mark_nodes(self.places, used)
        grid = Grid.of(used)
        _project(self.stencil, self.colors, pixel_numbers(np.pad(unknown, rim)), grid.numbers, grid.blocks)
        self.cycle = Cycle(grid)

    def flat_share(self) -> float:
        """The share of pixels whose nine windows are all of one colour. Each then adds 8/9 to the diagonal."""
        return float(np.mean(self.stencil[:, 12] > 8 - 1e-6))

    def residual(self, alpha: np.ndarray) -> np.ndarray:
        """−Lα at the unknown pixels, for α of the whole image."""
        product = np.empty(len(self.stencil))
        self.plane[2 : 2 + alpha.shape[0], 2 : 2 + alpha.shape[1]] = alpha
        _multiply(self.stencil, self.places, self.plane, product)
        self.plane.fill(0)
        return -product

    def approximate(self, r: np.ndarray, z: np.ndarray, product: np.ndarray) -> None:
        """Set z to about L⁻¹r, by a map that is symmetric and positive definite, and `product` to Lz."""
        remainder = self.cycle.grid.values()
        _sweep_forward(self.stencil, self.places, r, self.plane)
        _restrict(self.stencil, self.places, self.colors, self.plane, remainder)
        _correct(self.places, self.colors, self.cycle.solve(remainder), self.plane)
        _sweep_back(self.stencil, self.places, r, self.plane, z, product)
        _add_earlier(self.stencil, self.places, self.plane, product)


@compiled
def _node(pixel: int) -> tuple[int, float]:
    """Along one axis: the place of the node before a pixel, and the share of the one after."""
    return pixel // CELL + 1, max(pixel % CELL - 1, 0) * (1 / (CELL - 1))


@compiled
def _mark_nodes(places: np.ndarray, used: np.ndarray) -> None:
    for i in range(len(places)):
        for k in range(4):
            used[places[i, 0] // CELL + k // 2, places[i, 1] // CELL + k % 2] = True


@compiled
def _project(
    stencil: np.ndarray, colors: np.ndarray, numbers: np.ndarray, nodes: np.ndarray, blocks: np.ndarray
) -> None:
    """PᵀLP, a cell at a time. Its pixels lie under 2×2 nodes, and their neighbours under 3×3."""
    basis = np.empty((CELL + 4, CELL + 4, RUN))
    row, rows, sums = np.empty(RUN), np.empty((4, RUN)), np.zeros((2, 2, 4, 3, RUN))
    for top in range(0, numbers.shape[0] - 4, CELL):
        for left in range(0, numbers.shape[1] - 4, CELL):
            used = False
            for k in range(CELL * CELL):
                y, x = k // CELL, k % CELL
                i = numbers[top + y + 2, left + x + 2]
                if i < 0:
                    continue
                if not used:
                    _fill_basis(colors, numbers, top, left, basis)
                    used = True
                # The pixel's row of LP: first along x, then along y.
                for v in range(4):
                    set_zero(rows, (v, 0))
                for dy in range(5):
                    set_zero(row, 0)
                    for dx in range(5):
                        add_scaled(row, 0, stencil[i, 5 * dy + dx], basis, (y + dy, x + dx, 0))
                    v, share = _node(y + dy - 2)
                    add_scaled(rows, (v, 0), 1 - share, row, 0)
                    add_scaled(rows, (v + 1, 0), share, row, 0)
                down, right = _node(y)[1], _node(x)[1]
                for a in range(2 if down else 1):
                    for b in range(2 if right else 1):
                        share = (down if a else 1 - down) * (right if b else 1 - right)
                        for c in range(4):
                            for v in range(3):
                                add_scaled(sums, (a, b, c, v, 0), share * colors[i, c], rows, (v, 0))
            if used:
                _hand_over(sums, nodes, top // CELL + 1, left // CELL + 1, blocks)


@compiled
def _fill_basis(colors: np.ndarray, numbers: np.ndarray, top: int, left: int, basis: np.ndarray) -> None:
    """For the pixels in and around a cell: their colours, as shared among three columns of nodes."""
    for y in range(CELL + 4):
        for x in range(CELL + 4):
            set_zero(basis, (y, x, 0))
            i = numbers[top + y, left + x]
            if i >= 0:
                u, share = _node(x - 2)
                for c in range(4):
                    basis[y, x, 4 * u + c] = (1 - share) * colors[i, c]
                    basis[y, x, 4 * u + 4 + c] = share * colors[i, c]


@compiled
def _hand_over(sums: np.ndarray, nodes: np.ndarray, y: int, x: int, blocks: np.ndarray) -> None:
    """Add a cell's sums to the nodes at its corners, and clear them."""
    for corner in range(4):
        a, b = corner // 2, corner % 2
        node = np.uint32(nodes[y + a, x + b])
        for c in range(4):
            for v in range(3 - a):
                for u in range(3 - b):
                    for d in range(4):
                        blocks[node, v, u, 4 * c + d] += sums[a, b, c, v + a, 4 * (u + b) + d]
            for v in range(3):
                set_zero(sums, (a, b, c, v, 0))


@compiled(fastmath=_IN_ORDER, forceinline=True)
def _row(stencil: np.ndarray, i: int, plane: np.ndarray, y: int, x: int, dy: int) -> float:
    total = stencil[i, 5 * dy] * plane[y + dy, x]
    for dx in range(1, 5):
        total += stencil[i, 5 * dy + dx] * plane[y + dy, x + dx]
    return total


@compiled(fastmath=_IN_ORDER, forceinline=True)
def _before(stencil: np.ndarray, i: int, plane: np.ndarray, y: int, x: int) -> float:
    """The part of a pixel's row of Lz that comes from earlier pixels. The latest is added last."""
    above = _row(stencil, i, plane, y, x, 0) + _row(stencil, i, plane, y, x, 1)
    return above + stencil[i, 10] * plane[y + 2, x] + stencil[i, 11] * plane[y + 2, x + 1]


@compiled(fastmath=_IN_ORDER, forceinline=True)
def _after(stencil: np.ndarray, i: int, plane: np.ndarray, y: int, x: int) -> float:
    below = _row(stencil, i, plane, y, x, 3) + _row(stencil, i, plane, y, x, 4)
    return below + stencil[i, 14] * plane[y + 2, x + 4] + stencil[i, 13] * plane[y + 2, x + 3]


@compiled(fastmath=_IN_ORDER)
def _sweep_forward(stencil: np.ndarray, places: np.ndarray, r: np.ndarray, plane: np.ndarray) -> None:
    """Gauss-Seidel from zero: what the plane held is never read."""
    for i in range(len(r)):
        y, x = places[i, 0], places[i, 1]
        plane[y + 2, x + 2] = (r[i] - _before(stencil, i, plane, y, x)) * (1 / stencil[i, 12])


@compiled(fastmath=_IN_ORDER)
def _sweep_back(
    stencil: np.ndarray, places: np.ndarray, r: np.ndarray, plane: np.ndarray, z: np.ndarray, product: np.ndarray
) -> None:
    """Gauss-Seidel backwards. It leaves in `product` the part of Lz from each pixel and the later ones."""
    for i in range(len(r) - 1, -1, -1):
        y, x = places[i, 0], places[i, 1]
        rest = r[i] - _before(stencil, i, plane, y, x)
        value = (rest - _after(stencil, i, plane, y, x)) * (1 / stencil[i, 12])
        plane[y + 2, x + 2], z[i], product[i] = value, value, rest


@compiled(fastmath=_IN_ORDER)
def _add_earlier(stencil: np.ndarray, places: np.ndarray, plane: np.ndarray, product: np.ndarray) -> None:
    for i in range(len(product)):
        product[i] += _before(stencil, i, plane, places[i, 0], places[i, 1])


@compiled(fastmath=_IN_ORDER)
def _multiply(stencil: np.ndarray, places: np.ndarray, plane: np.ndarray, product: np.ndarray) -> None:
    for i in range(len(product)):
        y, x = places[i, 0], places[i, 1]
        own = stencil[i, 12] * plane[y + 2, x + 2]
        product[i] = _before(stencil, i, plane, y, x) + _after(stencil, i, plane, y, x) + own


@compiled(fastmath=_IN_ORDER)
def _restrict(
    stencil: np.ndarray, places: np.ndarray, colors: np.ndarray, plane: np.ndarray, nodes: np.ndarray
) -> None:
    """Pᵀ(r − Lz). After the forward sweep, only the later pixels' part is left."""
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        residual = -_after(stencil, i, plane, y, x)
        red, green, blue = colors[i, 0], colors[i, 1], colors[i, 2]
        (v, down), (u, right) = _node(y), _node(x)
        for a in range(2 if down else 1):
            for b in range(2 if right else 1):
                part = residual * (down if a else 1 - down) * (right if b else 1 - right)
                nodes[v + a, u + b, 0] += part * red
                nodes[v + a, u + b, 1] += part * green
                nodes[v + a, u + b, 2] += part * blue
                nodes[v + a, u + b, 3] += part


@compiled(fastmath=_IN_ORDER)
def _correct(places: np.ndarray, colors: np.ndarray, nodes: np.ndarray, plane: np.ndarray) -> None:
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        (v, down), (u, right) = _node(y), _node(x)
        for a in range(2 if down else 1):
            first = second = 0.0
            for c in range(4):
                first += nodes[v + a, u, c] * colors[i, c]
                second += nodes[v + a, u + 1, c] * colors[i, c]
            plane[y + 2, x + 2] += (down if a else 1 - down) * (first + right * (second - first))
