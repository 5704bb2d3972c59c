"""Minimum cut against normalized cut, on two groups of points and a stray one. Usage: minimum_cut.py OUT.png"""

import sys

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from visword_plugins.graphs import kway_cut, ncut_value


def minimum_cut(W: np.ndarray) -> np.ndarray:
    """One side of the lightest cut (Stoer and Wagner 1997)."""
    W, groups = W.copy(), np.eye(len(W), dtype=bool)
    candidates = []
    while len(W) > 1:
        order = [0]
        while len(order) < len(W):
            pull = W[order].sum(axis=0)
            pull[order] = -1
            order.append(int(pull.argmax()))
        kept, last = order[-2:]
        candidates.append((W[last].sum() - W[last, last], groups[last].copy()))
        groups[kept] |= groups[last]
        W[kept] += W[last]
        W[:, kept] += W[:, last]
        W, groups = np.delete(np.delete(W, last, 0), last, 1), np.delete(groups, last, 0)
    return min(candidates, key=lambda candidate: candidate[0])[1]


def main(path: str) -> None:
    rng = np.random.default_rng(3)
    points = np.concatenate([rng.normal(0, 0.5, (45, 2)), rng.normal((2.9, 0), 0.5, (35, 2)), [[5.3, 0.9]]])
    W = np.exp(-np.square(points[:, None] - points).sum(axis=2) / 0.8)
    np.fill_diagonal(W, 0)
    edges = np.argwhere(np.triu(W) > 0.02)

    figure = Figure(figsize=(9, 2.7), layout="constrained")
    cuts = {"Minimum cut": minimum_cut(W), "Normalized cut": kway_cut(W, 2) == 1}
    for axes, (name, side) in zip(figure.subplots(1, 2), cuts.items(), strict=True):
        axes.add_collection(LineCollection(list(points[edges]), colors="0.85", linewidths=0.4, zorder=0))
        axes.scatter(*points[~side].T, s=22, color="#2152a0")
        axes.scatter(*points[side].T, s=26, color="#e66101", marker="s")
        axes.set(title=f"{name}: cut {W[side][:, ~side].sum():.2f}, Ncut {ncut_value(W, side):.3f}", aspect="equal")
        axes.set_axis_off()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "minimum-cut.png")
