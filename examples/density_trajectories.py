"""Draws points climbing a density to its modes: python density_trajectories.py trajectories.png"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from visword_plugins.density import MeanShift, Parzen

BANDWIDTH = 0.55


def generated_points() -> np.ndarray:
    rng = np.random.default_rng(3)
    slanted = rng.normal(size=(350, 2)) @ [[0.9, 0.45], [0, 0.45]] + [-2, 1]
    return np.vstack([slanted, rng.normal([2.2, 1.4], 0.6, (200, 2)), rng.normal([0.6, -1.6], [0.9, 0.55], (250, 2))])


def draw(points: np.ndarray) -> Figure:
    clusters = MeanShift(bandwidth=BANDWIDTH, window="normal").fit(points)
    x, y = np.meshgrid(np.linspace(-5, 4.5, 120), np.linspace(-3.5, 3.5, 90))
    density = Parzen(bandwidth=BANDWIDTH).fit(points).density(np.column_stack([x.ravel(), y.ravel()]))
    angles = np.linspace(0, 2 * np.pi, 26, endpoint=False)
    starts = np.column_stack([4.3 * np.cos(angles) - 0.25, 3.1 * np.sin(angles)])

    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    axes = figure.subplots()
    axes.contour(x, y, density.reshape(x.shape), 8, colors="0.7", linewidths=0.7)
    colours = [f"C{label}" for label in clusters.labels_]
    axes.scatter(points[:, 0], points[:, 1], s=5, c=colours, alpha=0.35, linewidths=0)
    for path, label in zip(clusters.trajectories(starts), clusters.predict(starts), strict=True):
        axes.plot(*path.T, ".-", color=f"C{label}", linewidth=1, markersize=4)
    axes.plot(*clusters.cluster_centers_.T, "k*", markersize=11)
    axes.set(title="Mean shift climbs the Parzen estimate to its modes", aspect="equal", xticks=[], yticks=[])
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the picture to write")
    draw(generated_points()).savefig(parser.parse_args().output, dpi=100)
