import cv2
import numpy as np

from visword_plugins.detectors import CoarseDoG, DoG


def test_the_limit_keeps_the_blobs_of_dog_with_the_largest_weighted_response():
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8), (160, 160))
    every, kept = DoG(upright=True).detect(image), CoarseDoG(upright=True, max_keypoints=30).detect(image)
    expected = every[np.argsort(-every.response * every.size**0.75)[:30]]
    assert set(map(tuple, kept.xy)) == set(map(tuple, expected.xy))
    assert kept.size.mean() > DoG(upright=True, max_keypoints=30).detect(image).size.mean()
