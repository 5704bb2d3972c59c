"""The first eigenvectors of the Gaussian and the matting Laplacian. Usage: eigenvectors.py OUT.jpg

The photograph, of Eileen Collins by NASA, is in the public domain and comes with scikit-image.
"""

import sys

import cv2
from matplotlib.figure import Figure
from skimage.data import astronaut

from visword_plugins.graphs import draw_eigenvectors, eigenvectors, gaussian_affinity, matting_affinity


def main(path: str) -> None:
    image = cv2.resize(astronaut(), (200, 200), interpolation=cv2.INTER_AREA)
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    affinities = {"Gaussian": gaussian_affinity(image, sigma=15), "Matting": matting_affinity(image)}
    for (left, right), (name, W) in zip(figure.subplots(2, 2, width_ratios=(1, 4.06)), affinities.items(), strict=True):
        vectors = eigenvectors(W, 5).vectors[:, 1:]  # the first is constant
        left.imshow(image)
        right.imshow(draw_eigenvectors(vectors, image.shape))
        right.set_title(f"{name} affinity: eigenvectors 2 to 5")
        left.set_axis_off()
        right.set_axis_off()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "eigenvectors.jpg")
