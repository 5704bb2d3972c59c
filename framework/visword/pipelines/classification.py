"""Images → labels."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from visword.components import call, learned, param
from visword.contracts import Classifier, Kernel
from visword.errors import DataError, ImageError, RecipeError
from visword.matrices import is_sparse, stack_rows
from visword.parallel import use_jobs
from visword.pipelines.channel import fitting
from visword.pipelines.encoding import Encoded, EncodingPipeline, raising
from visword.pipelines.images import Images
from visword.progress import timed

# Vectors are classified in blocks of at most this many rows and bytes.
_BLOCK_ROWS, _BLOCK_BYTES = 1024, 128 << 20


class Prediction(NamedTuple):
    """What became of one image. It has no label if it cannot be read or has no features."""

    name: str
    label: Any
    scores: np.ndarray  #: one for each of `classes_`; all zero where there is no label
    has_features: bool
    error: ImageError | None = None


@dataclass(kw_only=True)
class ClassificationPipeline(EncodingPipeline):
    """An encoding pipeline with a classifier after it."""

    task = "classification"

    kernel: Kernel | None = param(None, "How the classifier compares vectors; dot products by default.")
    classifier: Classifier = param(doc="From vectors to scores.")

    labels_: np.ndarray = learned()
    #: Fingerprints of the training images and groups, to notice a test on them.
    seen_images_: np.ndarray = learned()
    seen_groups_: np.ndarray = learned()

    def validate(self) -> None:
        traits = self.traits()
        if self.kernel is not None:
            if not self.classifier.uses_kernel:
                raise RecipeError("this classifier uses no kernel; set it to null.", ("kernel",))
            traits = fitting(self.kernel, traits, "kernel")
        fitting(self.classifier, traits, "classifier")
        self.classifier.with_kernel(self.kernel)

    @property
    def classes_(self) -> np.ndarray:
        return self.fitted_.labels_

    def classify(self, X: Any) -> Iterator[Prediction]:
        """Stream the predictions, in order. An image that cannot be read does not stop the others."""
        stream = self.encode(X)
        for first in stream:
            width = 1 if first.vector is None or is_sparse(first.vector) else first.vector.nbytes
            more = 0 if first.vector is None else min(_BLOCK_ROWS, max(64, _BLOCK_BYTES // width)) - 1
            yield from self._classify_block([first, *islice(stream, more)])

    def predict(self, X: Any) -> np.ndarray:
        """A label for each image. One with no features gets `no_label`, with a warning."""
        return np.array([p.label if p.has_features else self.no_label for p in raising(self.classify(X))])

    def decision_function(self, X: Any) -> np.ndarray:
        """One row an image and one column for each of `classes_`."""
        return np.reshape([p.scores for p in raising(self.classify(X))], (-1, len(self.classes_)))

    def score(self, X: Any, y: Any) -> float:
        """The share of images that are labelled correctly."""
        return float(np.mean([found == true for found, true in zip(self.predict(X), y, strict=True)]))

    @property
    def no_label(self) -> Any:
        """A value that is no class: the empty string, or for numbered classes -1 or less."""
        classes = self.classes_
        return "" if classes.dtype.kind in "US" else min(int(classes.min()), 0) - 1

    def _classify_block(self, block: list[Encoded]) -> Iterator[Prediction]:
        usable = [i for i, item in enumerate(block) if item.has_features]
        scores = np.zeros((len(block), len(self.classes_)))
        if usable:
            vectors = stack_rows((block[i].vector for i in usable), len(usable))
            with use_jobs(self.jobs):
                scores[usable] = timed("classifier", self.fitted_.classifier.decision_function, vectors)
        for item, row, label in zip(block, scores, self.classes_[scores.argmax(axis=1)].tolist(), strict=True):
            yield Prediction(item.name, label if item.has_features else None, row, item.has_features, item.error)

    def _learn(self, images: Images, y: np.ndarray | None, groups: np.ndarray | None) -> None:
        if y is None:
            raise DataError("A classification pipeline needs labels: fit(images, labels).")
        self.labels_, numbers = np.unique(y, return_inverse=True)
        if len(self.labels_) < 2:
            raise DataError(f"A classifier needs at least two classes, and all images are '{y[0]}'.")
        self.seen_images_ = np.unique(fingerprints(info.digest for info in images.infos))
        self.seen_groups_ = np.unique(fingerprints(() if groups is None else groups))
        self._learn_words(images, numbers)
        vectors = self._learn_vectors(images, numbers)
        if self.kernel is not None:
            timed("kernel", call, self.kernel.fit, vectors, numbers, seed=self.seed)
        timed("classifier", call, self.classifier.fit, vectors, numbers, seed=self.seed, groups=groups)


def fingerprints(names: Iterable[Any]) -> np.ndarray:
    """64-bit hashes, so that a model does not carry the names of specimens or patients."""
    digests = (hashlib.sha1(str(name).encode(errors="surrogatepass")).digest()[:8] for name in names)
    return np.frombuffer(b"".join(digests), "<u8")
