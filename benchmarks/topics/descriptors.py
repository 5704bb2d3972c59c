"""Detectors and descriptors, on images that are already decoded."""

from collections.abc import Iterator

import cv2
import numpy as np
from cyvlfeat.sift import dsift

from harness.results import Row
from harness.stages import compare, dense_features, scenes
from visword import to_float
from visword_plugins import descriptors, detectors


def dense_sift() -> Iterator[Row]:
    """Dense SIFT, 16 px every 8, against VLFeat's fast mode."""
    images = scenes(100)
    floats = [to_float(image) for image in images]
    yield compare(
        "dense SIFT, an image",
        lambda: [len(dense_features(image).descriptors) for image in images],
        "VLFeat, fast",
        lambda: [len(dsift(image, step=8, size=4, fast=True, float_descriptors=True)[1]) for image in floats],
        _mean_count,
        per=len(images),
    )


def dog_sift() -> Iterator[Row]:
    """`dog` with `sift` against OpenCV's detectAndCompute."""
    images = scenes(45)
    dog, sift, opencv = detectors.DoG(), descriptors.SIFT(), cv2.SIFT.create()
    yield compare(
        "DoG and SIFT, an image",
        lambda: [len(sift.describe(image, dog.detect(image)).keypoints) for image in images],
        "OpenCV",
        lambda: [len(opencv.detectAndCompute(image, None)[0]) for image in images],
        _mean_count,
        per=len(images),
    )


def _mean_count(counts: list[int]) -> str:
    return f"{np.mean(counts):,.0f} keypoints"
