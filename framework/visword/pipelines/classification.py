"""Images → labels."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from visword.components import call, learned, param
from visword.contracts import Classifier, DotProduct, Kernel
from visword.errors import DataError, ImageError, RecipeError, UnusedStage
from visword.matrices import Matrix, is_sparse, stack_rows
from visword.parallel import use_jobs
from visword.pipelines.chain import fitting
from visword.pipelines.encoding import EncodingPipeline
from visword.pipelines.images import Training
from visword.pipelines.kernels import ChannelKernel, RememberingKernel
from visword.pipelines.lines import Memo, remember, signature
from visword.pipelines.visits import Encoded, raising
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
        if not self.classifier.uses_kernel:
            if self._sums_kernels:
                raise RecipeError("this classifier uses no kernel; combine the vectors.", ("combine",))
            if self.kernel is not None and not self.kernel.is_linear:
                raise UnusedStage("this classifier uses no kernel; set it to null.", ("kernel",))
        if self._sums_kernels:
            if self.kernel is not None and all(channel.kernel for channel in self.channels):
                raise UnusedStage("every channel has a kernel of its own; set this one to null.", ("kernel",))
            for i, channel in enumerate(self.channels):
                if kernel := channel.kernel or self.kernel:
                    fitting(kernel, channel.traits(), *(("channels", i) if channel.kernel else ()), "kernel")
        elif self.kernel is not None:
            traits = fitting(self.kernel, traits, "kernel")
        fitting(self.classifier, traits, "classifier")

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
        found = self.predict(X)
        if len(found) != len(y):
            raise DataError(f"Expected {len(found):,} labels, one for each image, got {len(y):,}.")
        return float(np.mean([label == true for label, true in zip(found, y, strict=True)]))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        return replace(super().__sklearn_tags__(), estimator_type="classifier", classifier_tags=ClassifierTags())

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
                scores[usable] = timed("classifier", self.fitted_.classifier.class_scores, vectors)
        for item, row, label in zip(block, scores, self.classes_[scores.argmax(axis=1)].tolist(), strict=True):
            yield Prediction(item.name, label if item.has_features else None, row, item.has_features, item.error)

    # The engine calls the methods below on the fitted copy.

    def connect(self) -> None:
        self.classifier.with_kernel(self._whole_kernel())

    @property
    def _sums_kernels(self) -> bool:
        return bool(self.channels) and self.combine == "kernels"

    def _whole_kernel(self) -> Kernel:
        if self._sums_kernels:
            return ChannelKernel(self.channel_kernels(), self.widths_, self.weights_)
        return self.kernel or DotProduct()

    def _begin(self, training: Training) -> None:
        if training.labels is None:
            raise DataError("A classification pipeline needs labels: fit(images, labels).")
        super()._begin(training)
        self.labels_ = np.unique(training.labels)
        if len(self.labels_) < 2:
            raise DataError(f"A classifier needs at least two classes, and all images are '{self.labels_[0]}'.")
        self.seen_images_ = np.unique(fingerprints(info.digest for info in training.images.infos))
        self.seen_groups_ = np.unique(fingerprints(() if training.groups is None else training.groups))
        if self._sums_kernels and self.kernel is not None:
            for channel in self.channels:
                channel.kernel = channel.kernel or replace(self.kernel)
            self.kernel = None

    def _needs_vectors(self) -> bool:
        return True

    def _learn_rest(self, vectors: Matrix, training: Training, memo: Memo | None) -> None:
        if all(not abs(vectors[[i]] - vectors[[0]]).sum() for i in range(vectors.shape[0] - 1, 0, -1)):
            raise DataError("The recipe gives every training image the same vector, so there is nothing to learn.")

        def fitted_kernel() -> Kernel:
            kernel = self._whole_kernel()
            timed("kernel", call, kernel.fit, vectors, training.numbers, seed=self.seed)
            return kernel

        shared: Memo | None = None
        if memo is None:
            kernel = fitted_kernel()
        else:
            key = self.vectors_key() + signature(self.kernel)
            kernel, shared = remember(memo, key, lambda: (RememberingKernel(fitted_kernel()), Memo()))
        extras = {"seed": self.seed, "groups": training.group_numbers, "shared": shared}
        timed("classifier", call, self.classifier.with_kernel(kernel).fit, vectors, training.numbers, **extras)


def fingerprints(names: Iterable[Any]) -> np.ndarray:
    """64-bit hashes, so that a model does not carry the names of specimens or patients."""
    digests = (hashlib.sha1(str(name).encode(errors="surrogatepass")).digest()[:8] for name in names)
    return np.frombuffer(b"".join(digests), "<u8")
