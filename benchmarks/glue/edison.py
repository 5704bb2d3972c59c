"""Runs EDISON in its own environment: edison.py IMAGES.npz RESULTS.npz SPATIAL RANGE MIN_SIZE."""

import sys
import time

import numpy as np
import pymeanshift


def main(source: str, target: str, spatial: str, colour: str, min_size: str) -> None:
    images = list(np.load(source).values())
    start = time.perf_counter()
    # Of its three modes, the medium one is the fastest.
    found = [
        pymeanshift.segment(image, int(spatial), float(colour), int(min_size), pymeanshift.SPEEDUP_MEDIUM)[1]
        for image in images
    ]
    np.savez(target, *found, seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
