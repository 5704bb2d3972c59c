"""Images → vectors."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from visword.components import call, learned
from visword.errors import DataError, ImageError, ViswordError, warn
from visword.features import Features
from visword.matrices import Matrix, all_finite, as_matrix, stack_rows
from visword.parallel import parallel_map, use_jobs
from visword.pipelines.base import Pipeline
from visword.pipelines.channel import Channel
from visword.pipelines.images import Images, as_sources, survey
from visword.pipelines.sampling import fit_on_sample
from visword.progress import timed, track
from visword.readers.listing import some
from visword.readers.images import ReadSettings, Source, find_range, name_of


class Encoded(NamedTuple):
    """What became of one image."""

    name: str
    vector: Matrix | None  #: one row; None if the image cannot be read
    has_features: bool
    error: ImageError | None = None


@dataclass(kw_only=True)
class EncodingPipeline(Channel, Pipeline):
    """Learns a vocabulary from images, labelled or not, and gives one vector an image."""

    task = "encoding"

    #: The black and white levels that training found for images deeper than 8 bits.
    range_: Any = learned()
    image_count_: int = learned()

    def validate(self) -> None:
        self.traits()

    def fit(self, X: Any, y: Any = None, groups: Any = None, *, skip_bad: bool = False) -> Self:
        """Learn from images, given as paths or arrays. `skip_bad` leaves out those that cannot be read."""
        fitted, sources = self.checked(), as_sources(X)
        y, groups = _column(y, "labels", len(sources)), _column(groups, "groups", len(sources))
        with use_jobs(self.jobs):
            images, kept = survey(sources, fitted.read.settings(), skip_bad=skip_bad)
            if images is not sources:
                fitted.mention_shrinking(images.infos)
            fitted.range_, fitted.image_count_ = find_range(images.infos), len(images)
            fitted._learn(images, *(None if column is None else column[kept] for column in (y, groups)))
        self.fitted_ = fitted
        return self

    def transform(self, X: Any) -> Matrix:
        """One row for each image: an array, or a SciPy sparse array where the vectors are very wide."""
        sources = as_sources(X)
        if not sources:
            raise DataError("There are no images to encode.")
        return stack_rows((item.vector for item in raising(self.encode(sources))), len(sources))

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Matrix:
        sources = as_sources(X)
        return self.fit(sources, y, groups).transform(sources)

    def encode(self, X: Any) -> Iterator[Encoded]:
        """Stream the images' vectors, in order. An image that cannot be read does not stop the others."""
        return self.fitted_._encode(as_sources(X), normalize=True, jobs=self.jobs)

    def features(self, image: Source) -> Features:
        """The descriptors that the coder sees, with keypoints in the coordinates of the upright original."""
        fitted = self.fitted_
        picture = fitted.picture(image, fitted.read.settings(fitted.range_))
        keypoints, rows = fitted.projected(fitted.extract(picture.pixels))
        return Features(keypoints.rescaled(picture.size), rows)

    # The methods below run on the fitted copy.

    def _learn(self, images: Images, y: np.ndarray | None, groups: np.ndarray | None) -> None:
        numbers = None if y is None else np.unique(y, return_inverse=True)[1]
        self._learn_words(images, numbers)
        if any(transform.learns for transform in self.normalize):
            self._learn_vectors(images, numbers)

    def _learn_words(self, images: Images, y: np.ndarray | None) -> None:
        extractor = _Extractor(self, images, self.read.settings(self.range_))
        fit_on_sample(self, extractor.features, len(images), y, self.seed)

    def _learn_vectors(self, images: Images, y: np.ndarray | None) -> Matrix:
        """Fit `normalize`, and return the training vectors."""
        vectors = stack_rows((item.vector for item in raising(self._encode(images, normalize=False))), len(images))
        for transform in self.normalize:
            timed("normalize", call, transform.fit, vectors, y, seed=self.seed)
            vectors = as_matrix(timed("normalize", transform.transform, vectors))
        return vectors

    def _encode(self, sources: Any, *, normalize: bool, jobs: int | None = None) -> Iterator[Encoded]:
        extractor = _Extractor(self, sources, self.read.settings(self.range_))

        def encode(i: int) -> Encoded:
            name = name_of(sources[i])
            try:
                features = extractor.features(i)
            except ImageError as error:
                return Encoded(name, None, False, error)
            vector = self.pooled(features)
            vector = self.normalized(vector) if normalize else vector
            if not all_finite(vector):
                raise ViswordError(f"{name}: a stage of the recipe gave NaN or infinity for this image.")
            rows = features.descriptors
            return Encoded(name, vector, bool(rows[len(rows) // 2 :][:1].any() or rows.any()))

        yield from track(parallel_map(encode, range(len(sources)), jobs), len(sources), "Encoding")


class _Extractor:
    """The features of a run's images, from its store where they are kept."""

    def __init__(self, pipeline: EncodingPipeline, sources: Any, settings: ReadSettings) -> None:
        self.pipeline, self.sources, self.settings = pipeline, sources, settings
        self.key = repr((settings, pipeline.preprocess, pipeline.detector, pipeline.descriptor))

    def features(self, i: int) -> Features:
        if not isinstance(self.sources, Images):
            return self._extract(i)
        key = (self.key, self.sources.infos[i].digest)
        if (features := self.sources.store.get(key)) is None:
            start = time.thread_time()
            features = self._extract(i)
            self.sources.store.offer(key, features, time.thread_time() - start)
        return features

    def _extract(self, i: int) -> Features:
        return self.pipeline.extract(self.pipeline.picture(self.sources[i], self.settings).pixels)


def raising(items: Iterator[Any]) -> Iterator[Any]:
    """Pass results on, stop at an image that cannot be read, and at the end name those with no features."""
    blank = []
    for item in items:
        if item.error:
            raise item.error
        if not item.has_features:
            blank.append(item.name)
        yield item
    if blank:
        warn(f"No features were found in {some(blank)}.")


def _column(values: Any, what: str, count: int) -> np.ndarray | None:
    if values is None:
        return None
    column = np.asarray(values)
    if column.dtype.kind in "Of" and any(value is None or value != value for value in column.ravel()):
        raise DataError(f"Some of the {what} are missing.")
    if column.dtype == object:
        column = np.array(column.tolist())
    if column.shape != (count,):
        raise DataError(f"Expected {count:,} {what}, one for each image, got shape {column.shape}.")
    return column
