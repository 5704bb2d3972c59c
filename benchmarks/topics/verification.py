"""Geometric verification against OpenCV, its rates on UKBench, and the search for duplicates."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

import visword
from harness.copies import KINDS, write_copies
from harness.data import data_set
from harness.results import Result, Row
from harness.stages import compare
from visword_plugins.descriptors import SIFT
from visword_plugins.detectors import DoG
from visword_plugins.verifiers import RANSAC

_VIEWS = 4  # consecutive files show one object
_OPENCV_INLIERS = 15


def verify_pairs() -> Iterator[Row]:
    """`ransac` against OpenCV's BFMatcher, ratio test and findHomography, on the same RootSIFT features."""
    features = list(visword.parallel_map(_root_sift, _files()[:120]))
    verifier = RANSAC().fit([(each, None) for each in features])
    kept = [verifier.keep(each) for each in features]

    def row(what: str, offset: int) -> Row:
        pairs = [(i, (i + offset) % len(kept)) for i in range(0, len(kept), 2)]
        return compare(
            f"verify a pair, {what}",
            lambda: [_is_verified(verifier.verify(kept[i], kept[j])) for i, j in pairs],
            "OpenCV",
            lambda: [_opencv_inliers(features[i], features[j]) >= _OPENCV_INLIERS for i, j in pairs],
            lambda verified: f"{np.mean(verified):.0%} verified",
            per=len(pairs),
        )

    yield row("one object", 1)
    yield row("two objects", _VIEWS + 1)


def verify_rates() -> Iterator[Row]:
    """Same-object pairs that are verified, and queries that get a verified result though their object is absent."""
    for recipe in ("retrieval", "retrieval-orb"):
        with tempfile.TemporaryDirectory() as folder:
            index = visword.ImageIndex.create(folder, visword.from_recipe(recipe), _files())
            yield from _rates(recipe, index)


def duplicates() -> Iterator[Row]:
    """`duplicates` on UKBench, with five kinds of copy of one view of each object."""
    files, rng = _files(), np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        images = Path(shutil.copytree(files[0].parent, Path(folder, "images"), copy_function=shutil.copyfile))
        images.chmod(0o700)
        originals = [files[first + rng.integers(_VIEWS)] for first in range(0, len(files), _VIEWS)]
        for original in originals:
            write_copies(original, images, rng)
        index = visword.ImageIndex.create(Path(folder, "index"), visword.from_recipe("retrieval"), images)
        start = time.perf_counter()
        groups = [{Path(image.path).stem for image in group} for group in index.duplicates()]
        seconds, count = time.perf_counter() - start, len(index)
    group_of = defaultdict(set, {name: group for group in groups for name in group})
    rates = [f"{kind} {np.mean([f'{f.stem}.{kind}' in group_of[f.stem] for f in originals]):.0%}" for kind in KINDS]
    mixed = sum(len({name.split(".")[0] for name in group}) > 1 for group in groups)
    yield Row(f"duplicates, {count} images", Result(seconds, f"{', '.join(rates)}; {mixed} groups mix photographs"))


def _rates(recipe: str, index: visword.ImageIndex) -> Iterator[Row]:
    """An object is made absent by leaving its views out of the ranking."""
    pipeline = index.pipeline
    with index.snapshot() as view:
        ids = [record.id for record in view.records()]
        queries = list(pipeline.describe_all(_files(), query=True))

        def is_verified(query: int, record: int) -> bool:
            return _is_verified(pipeline.fitted_.verifier.verify(queries[query].features, view.features(record)))

        def has_stranger(query: int) -> bool:
            own = ids[query - query % _VIEWS :][:_VIEWS]
            ranked = view.rank(queries[query].signatures, pipeline.shortlist + _VIEWS)
            return any(is_verified(query, id) for id, _ in ranked if id not in own)

        for parity, half in enumerate(("even", "odd")):
            objects = [range(first, first + _VIEWS) for first in range(parity * _VIEWS, len(ids), 2 * _VIEWS)]
            same = [is_verified(i, ids[j]) for views in objects for i, j in combinations(views, 2)]
            start = time.perf_counter()
            false = list(visword.parallel_map(has_stranger, [query for views in objects for query in views]))
            quality = f"{np.mean(same):.1%} of pairs verified; {sum(false)} of {len(false)} absent objects"
            seconds = (time.perf_counter() - start) / len(false)
            yield Row(f"{recipe}, {half} objects, a short list", Result(seconds, quality))


def _files() -> list[Path]:
    return sorted(data_set("ukbench400").glob("*.jpg"))


def _is_verified(match: visword.Match | None) -> bool:
    return match is not None and match.verified


def _root_sift(file: Path) -> visword.Features:
    image = visword.read_image(file)
    keypoints, rows = SIFT().describe(image, DoG(contrast=0.01, max_keypoints=2000).detect(image))
    return visword.Features(keypoints, np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9)))


def _opencv_inliers(query: visword.Features, candidate: visword.Features) -> int:
    nearest = cv2.BFMatcher().knnMatch(query.descriptors, candidate.descriptors, k=2)
    good = {a.trainIdx: a.queryIdx for a, b in nearest if a.distance < 0.8 * b.distance}
    if len(good) < 4:
        return 0
    _, mask = cv2.findHomography(
        query.keypoints.xy[list(good.values())], candidate.keypoints.xy[list(good)], cv2.RANSAC, 5.0
    )
    return 0 if mask is None else int(mask.sum())
