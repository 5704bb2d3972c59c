"""What each kind of component must do.

A method gets the arguments in its signature here. It gets the extras that its docstring lists only if it
names them. Every method but `fit` is called from several threads at once, and leaves its inputs unchanged.
"""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from visword import guards
from visword.components import call, learned, param
from visword.dots import dot_products
from visword.errors import DataError, RecipeError, ViswordError
from visword.estimators import Estimator, Transformer
from visword.features import Features, Keypoints
from visword.locking import serialize
from visword.matrices import Matrix, as_matrix
from visword.postings import Match, Postings, Signature
from visword.rows import as_labels, distances

if TYPE_CHECKING:
    from visword.codes import Codes
    from visword.segmentations import Segmentation


@dataclass(frozen=True)
class Traits:
    """What is known of the rows between two stages before any image is read."""

    binary: bool = False  #: packed bits, to be compared by Hamming distance
    signed: bool = False  #: values on both sides of zero, which cannot be taken as counts
    sparse: bool = False  #: too wide to be made dense
    width: int | None = None  #: the number of columns, if known

    def but(self, **changes: Any) -> "Traits":
        return replace(self, **changes)


class Stage(Estimator, ABC):
    """A step of a pipeline."""

    #: Whether the stage understands packed bits.
    accepts_binary: ClassVar[bool] = False
    #: With False, the methods of the contract are called one at a time.
    thread_safe: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.thread_safe:
            serialize(cls, KINDS[cls.kind])

    def check(self, given: Traits) -> Traits:
        """The traits of the output. Raise RecipeError, with the reason, if the input does not fit."""
        return given

    def fit(self, X: Any, y: np.ndarray | None = None) -> Self:
        """Learn from training rows `X`, whose class numbers are `y` where there are labels. Extra: `seed`."""
        return self

    @property
    def learns(self) -> bool:
        return inspect.unwrap(type(self).fit) is not Stage.fit

    def accepts(self, **traits: Any) -> bool:
        """Whether the stage can work on rows with these traits."""
        try:
            self.check(Traits(**traits))
        except RecipeError:
            return False
        return self.accepts_binary or not traits.get("binary")


class Preprocessor(Stage):
    kind = "preprocessor"
    #: The parameter, if any, that holds the side that larger images are shrunk to.
    side_setting: ClassVar[str | None] = None

    @abstractmethod
    def apply(self, image: np.ndarray) -> np.ndarray:
        """A changed image that shows the same view, at any size."""

    def restore(self, labels: np.ndarray, changed: np.ndarray, image: np.ndarray) -> np.ndarray:
        """Labels for `image`, from those of its `changed` form. By default each pixel takes the nearest."""
        from visword.labels import resample

        return resample(labels, image.shape)


class Detector(Stage):
    kind = "detector"

    @abstractmethod
    def detect(self, image: np.ndarray) -> Keypoints: ...


class Descriptor(Stage):
    kind = "descriptor"
    #: With False a recipe may leave out the detector, and `describe` then gets no keypoints and gives its own.
    needs_keypoints: ClassVar[bool] = True
    #: Above 1, the engine calls `describe_batch` with up to this many images. It may be a parameter.
    batch_size = 1

    @abstractmethod
    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        """The keypoints kept and one row for each. With no keypoints, no rows of the usual width."""

    def describe_batch(self, images: Sequence[np.ndarray], keypoints: Sequence[Keypoints]) -> Sequence[Features]:
        """What `describe` gives for each of several images, which may differ in size."""
        return [self.describe(*pair) for pair in zip(images, keypoints, strict=True)]


class Transform(Transformer, Stage):
    """Maps descriptors under `project`, and image vectors under `normalize`."""

    kind = "transform"
    _guards: ClassVar = {"fit": guards.training_rows, "transform": guards.new_rows}

    @abstractmethod
    def transform(self, X: Matrix) -> Matrix:
        """One output row for each row of `X`. Extra, under `project`: `keypoints`."""


@dataclass(kw_only=True)
class Vocabulary(Transformer, Stage):
    """`fit` gets a sample of descriptors, and sets `words_`, one row a word."""

    kind = "vocabulary"
    _guards: ClassVar = {"fit": guards.sample, "transform": guards.new_rows}

    words: int = param(200, "Number of words. In retrieval, auto follows the collection's size.", ge=1)
    samples: int = param(100_000, "Descriptors to learn from; at least ten a word are drawn.", ge=1)

    words_: np.ndarray = learned()

    @abstractmethod
    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self: ...

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The distance from each row to each word: Euclidean, or Hamming's for packed bits."""
        return distances(X, self.words_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The number of each row's nearest word."""
        return self.transform(X).argmin(axis=1)

    def accepts(self, **traits: Any) -> bool:
        return not traits.get("sparse") and super().accepts(**traits)

    @property
    def is_automatic(self) -> bool:
        """Whether the number of words is still to be chosen."""
        return isinstance(self.words, str)

    @property
    def sample_size(self) -> int:
        """How many descriptors the engine draws for `fit`."""
        return max(self.samples, 10 * self.words)

    def require_number(self) -> None:
        if self.is_automatic:
            raise RecipeError("auto is for task: retrieval; give a number.", ("vocabulary", "words"))

    def require_enough(self, descriptors: int, prefix: str = "") -> None:
        if descriptors < self.words:
            cure = (
                f"Lower {prefix}vocabulary.words, or add images"
                if descriptors
                else "The detector finds nothing in them"
            )
            raise DataError(
                f"The vocabulary asks for {self.words:,} words, but the training images give only "
                f"{descriptors:,} descriptors. {cure}."
            )


class Coder(Stage):
    """Its `fit`, if it has one, gets the vocabulary's sample. `fit` and `check` may name `vocabulary`."""

    kind = "coder"
    needs_vocabulary: ClassVar[bool] = True
    _guards: ClassVar = {"encode": guards.descriptors}

    def check(self, given: Traits) -> Traits:
        return Traits()

    @abstractmethod
    def encode(self, X: np.ndarray, vocabulary: Any) -> "Codes | Matrix":
        """One code for each descriptor: Codes, an array or a SciPy sparse matrix. Extras: `keypoints`, `query`."""


class Pooler(Stage):
    """Its `fit`, if it has one, gets a (codes, keypoints) pair for each sampled image.

    One that ignores positions may add `pool_groups(codes, groups: Cells)`, which gives each group's vector as a
    row. The regions of a semantic recipe are then pooled in one call.
    """

    kind = "pooler"
    _guards: ClassVar = {"pool": guards.placed_codes}

    def check(self, given: Traits) -> Traits:
        return given.but(width=None)

    @abstractmethod
    def pool(self, codes: "Codes", keypoints: Keypoints) -> Matrix:
        """One row for each cell; the engine joins them into the image's vector. Extra: `image`."""

    def merge(self, a: Matrix, b: Matrix, share: float) -> Matrix:
        """The vector of two tiles' keypoints together, `share` of which are `b`'s. By default their mean."""
        return a * (1 - share) + b * share


@dataclass(kw_only=True)
class Kernel(Stage):
    kind = "kernel"

    normalize: bool = param(False, "Divide by √(k(a, a) · k(b, b)).")

    @property
    def is_linear(self) -> bool:
        """Whether it is the plain dot product, which classifiers without a kernel also use."""
        return False

    @abstractmethod
    def gram(self, A: Matrix, B: Matrix) -> np.ndarray:
        """A new matrix of k(a, b) for the rows of `A` and `B`. `B is A` when it is symmetric."""

    def diagonal(self, A: Matrix) -> np.ndarray:
        """k(a, a) for each row."""
        blocks = (A[start : start + 32] for start in range(0, A.shape[0], 32))
        return np.concatenate([np.diagonal(self.gram(block, block)) for block in blocks])

    def self_similarity(self, A: Matrix) -> np.ndarray:
        """The diagonal of what calling the kernel gives."""
        diagonal = self.diagonal(as_matrix(A))
        return (diagonal > 0).astype(np.float32) if self.normalize else diagonal

    def __call__(self, A: Matrix, B: Matrix | None = None) -> np.ndarray:
        """The Gram matrix of dense or sparse rows, normalised if `normalize` is set."""
        symmetric = B is None or B is A
        A = as_matrix(A)
        B = A if symmetric else as_matrix(B)
        if A.ndim != 2 or B.ndim != 2 or A.shape[1] != B.shape[1]:
            raise RecipeError(f"A kernel needs rows of one width, not shapes {A.shape} and {B.shape}.")
        gram = self.gram(A, B)
        if self.normalize:
            rows = np.sqrt(np.diagonal(gram) if symmetric else self.diagonal(A))
            columns = rows if symmetric else np.sqrt(self.diagonal(B))
            gram /= np.where(rows > 0, rows, 1)[:, None]
            gram /= np.where(columns > 0, columns, 1)
        return gram


class Classifier(Stage):
    """`fit` gets image vectors and their labels, and sets `classes_`. Extras: `seed`, `groups`, `shared`.

    `shared` is None, or in tuning a dict that all settings get which have the same vectors and kernel.
    """

    kind = "classifier"
    #: Whether it compares vectors through `self.gram`, and so through the recipe's kernel.
    uses_kernel: ClassVar[bool] = False
    _guards: ClassVar = {"fit": guards.labelled_rows, "class_scores": guards.new_rows}

    classes_: np.ndarray
    _kernel: Kernel | None = None

    @abstractmethod
    def fit(self, X: Matrix, y: Any = None) -> Self: ...

    @abstractmethod
    def class_scores(self, X: Matrix) -> np.ndarray:
        """One row a vector and one column a class, also for two classes. The largest score wins."""

    def decision_function(self, X: Matrix) -> np.ndarray:
        """`class_scores`, but for two classes one number a vector, which is positive for the second."""
        return decision_values(self.class_scores(X))

    def predict(self, X: Matrix) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def score(self, X: Matrix, y: Any) -> float:
        """The share of rows that are labelled correctly."""
        found = self.predict(X)
        return float(np.mean(found == as_labels(y, len(found))))

    def __sklearn_clone__(self) -> Self:
        fresh = type(self)(**copy.deepcopy(self.get_params(deep=False)))
        return fresh if self._kernel is None else fresh.with_kernel(self._kernel)

    def with_kernel(self, kernel: Kernel | None) -> Self:
        self._kernel = kernel
        return self

    def gram(self, A: Matrix, B: Matrix) -> np.ndarray:
        """The kernel between two sets of vectors; dot products if none was given."""
        return (self._kernel or DotProduct())(A, B)

    def kernel_diagonal(self, A: Matrix) -> np.ndarray:
        return (self._kernel or DotProduct()).self_similarity(A)


def decision_values(scores: np.ndarray) -> np.ndarray:
    """Scores of one column a class, in the form of scikit-learn's `decision_function`."""
    return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores


class DotProduct(Kernel):
    def gram(self, A: Matrix, B: Matrix) -> np.ndarray:
        return dot_products(A, B)


class Index(Stage):
    """How documents are filed and scored. The engine keeps the inverted lists, in memory or on disk.

    Its `fit`, if it has one, gets a (features, codes) pair for each sampled document, and may name `vocabulary`.
    """

    kind = "index"

    @abstractmethod
    def sign(self, features: Features, codes: "Codes", vocabulary: Any) -> Signature:
        """A document's words, and what is filed under each. Extra: `query`, true for a query."""

    @abstractmethod
    def score(self, query: Signature, postings: Postings, scores: np.ndarray) -> None:
        """Add each document's similarity to its place in the float32 `scores`. Norms are left to the engine."""


class Verifier(Stage):
    """Its `fit`, if it has one, gets the same as the index's."""

    kind = "verifier"

    def keep(self, features: Features) -> Features:
        """What `verify` needs of an image, as small as it can be: it is stored. Extras: `codes`, `query`."""
        return features

    @abstractmethod
    def verify(self, query: Features, candidate: Features) -> Match | None:
        """The best fit between what `keep` gave for two images, if there is any. Extra: `seed`."""


class Segmenter(Stage):
    kind = "segmenter"
    #: Whether its labels mean something, as 1 for the object does. If not, the regions are numbered anew.
    numbered: ClassVar[bool] = False

    @abstractmethod
    def segment(self, image: np.ndarray) -> "np.ndarray | Segmentation":
        """An integer for each pixel, equal within a region, or a Segmentation with a hierarchy or alpha.

        Extras: `seed`, `foreground`, and the hints `box`, `scribbles` and `trimap`, each None if it is not given.
        """

    def segment_frames(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Labels from 0 for each of a clip's frames, which come once and have one size. Extra: `seed`.

        A region keeps its number from frame to frame. Only a segmenter for clips has this method.
        """
        raise NotImplementedError

    @property
    def takes_clips(self) -> bool:
        return inspect.unwrap(type(self).segment_frames) is not Segmenter.segment_frames

    def __call__(self, image: np.ndarray, **extras: Any) -> "Segmentation":
        """The checked result of `segment`, with its image and int32 labels."""
        from visword.labels import renumber
        from visword.segmentations import as_segmentation

        found = as_segmentation(call(self.segment, image, **extras))
        if found.labels.shape != image.shape[:2] or found.labels.dtype.kind not in "biu":
            raise ViswordError(
                f"The segmenter {type(self).__name__} gave {found.labels.dtype} labels of shape "
                f"{found.labels.shape}. Expected integers of shape {image.shape[:2]}."
            )
        labels = found.labels.astype(np.int32, copy=False) if self.numbered else renumber(found.labels)
        return replace(found, labels=labels, image=image)


KINDS: dict[str, type[Stage]] = {cls.kind: cls for cls in Stage.__subclasses__()}
