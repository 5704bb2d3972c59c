"""The trials of the kinds that take descriptors, codes or vectors."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from visword.codes import Codes, DenseCodes, as_codes
from visword.components import call, takes
from visword.contracts import Traits, Vocabulary
from visword.errors import RecipeError, ViswordError
from visword.matrices import as_matrix, is_sparse
from visword.pipelines.chain import fitting
from visword.recipes.building import build
from visword.registry import registry
from visword.testing import samples
from visword.testing.running import during, require
from visword.testing.snapshots import close
from visword.testing.trials import FIX, Cases, Trial, described, require_table, wrong_on

_PLAIN = Traits(width=samples.WIDTH)
_REAL = {"rows with no negative value": _PLAIN, "rows with negative values": _PLAIN.but(signed=True)}
_BITS = {"packed bits": _PLAIN.but(binary=True)}
_SPARSE = {"sparse rows": _PLAIN.but(sparse=True)}

_WORDS = 12


class RowTrial(Trial):
    forms: ClassVar = _REAL | _BITS | _SPARSE

    def cases(self) -> Cases:
        counts = {"40 rows": 40, "40 other rows": 40, "one row": 1, "7 rows": 7}
        return {label: self.inputs(samples.rows(n, self.given, i + 1)) for i, (label, n) in enumerate(counts.items())}

    def bare_cases(self) -> Cases:
        counts = {"no rows": 0, "rows of zeros": 3}
        return {label: self.inputs(samples.zeros(count, self.given)) for label, count in counts.items()}

    def inputs(self, X: Any) -> tuple[Any, ...]:
        return X, samples.keypoints(X.shape[0])

    def training(self) -> tuple[Any, ...]:
        return samples.rows(300, self.given), samples.labels(300)

    def _alone_and_together(self, stage: Any) -> tuple[Any, Any]:
        X = samples.rows(6, self.given, 1)
        results = [self.apply(stage, *self.inputs(rows)) for rows in (X.copy(), *(X[[i]] for i in range(6)))]
        together, *alone = (as_matrix(result.toarray() if is_sparse(result) else result) for result in results)
        return np.vstack(alone), together


class TransformTrial(RowTrial):
    def declared(self) -> Traits:
        if self.given.sparse and takes(self.prototype.transform, "keypoints"):
            raise RecipeError("descriptors are never sparse.")
        return super().declared()

    def apply(self, stage: Any, *inputs: Any) -> Any:
        return call(stage.transform, inputs[0], keypoints=inputs[1])

    def verify(self, result: Any, *inputs: Any) -> None:
        require_table(result, (inputs[0].shape[0], None), "one row for each row given", sparse=True, types="fiub")

    def width(self, result: Any) -> int:
        return result.shape[1]

    def alone_and_together(self, stage: Any) -> tuple[Any, Any] | None:
        # One that names the keypoints only ever gets the descriptors of one image.
        return None if takes(stage.transform, "keypoints") else self._alone_and_together(stage)


class VocabularyTrial(RowTrial):
    forms: ClassVar = _REAL | _BITS

    def fresh(self) -> Any:
        with suppress(RecipeError):
            return build(Vocabulary, replace(self.prototype, words=_WORDS))  # type: ignore[type-abstract]
        return super().fresh()

    def training(self) -> tuple[Any, ...]:
        count = max(300, 10 * self.fresh().words)
        return samples.rows(count, self.given), samples.labels(count)

    def cases(self) -> Cases:
        return {"its training rows": (None,)}

    def bare_cases(self) -> Cases:
        return {"rows that are all alike": (samples.zeros(self.training()[0].shape[0], self.given),)}

    def apply(self, stage: Any, *inputs: Any) -> Any:
        if inputs[0] is not None:
            with suppress(ViswordError):  # a refusal with a reason is right too
                stage = self.learn(self.fresh(), inputs[0], None)
        require("words_" in vars(stage), "fit left no words_. Set self.words_ to an array with one row a word.")
        return stage.words_

    def verify(self, result: Any, *inputs: Any) -> None:
        require_table(result, (None, samples.WIDTH), "words_ has one row a word", types="fu")


class DrawnWords(Vocabulary):
    accepts_binary = True

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        self.words_ = X[: self.words].copy()
        return self


class CoderTrial(RowTrial):
    forms: ClassVar = _REAL | _BITS

    @cached_property
    def _words(self) -> Any:
        """A fitted vocabulary that the coder accepts: the author's, plain words, or an installed one."""
        if not self.prototype.needs_vocabulary:
            return None
        installed = ({"name": f"{e.package}:{e.name}", "words": _WORDS} for e in registry().entries("vocabulary"))
        refusals = []
        for spec in [self.vocabulary] if self.vocabulary else [DrawnWords(words=_WORDS), *installed]:
            try:
                trial = VocabularyTrial(build(Vocabulary, spec), self.given)  # type: ignore[type-abstract]
                trial.declared()
                fitting(self.prototype, self.given, vocabulary=trial.fresh())
                return trial.fitted()
            except RecipeError as error:
                refusals.append(error)
        raise refusals[0]

    def declared(self) -> Traits:
        return fitting(self.prototype, self.given, vocabulary=self._words)

    def inputs(self, X: Any) -> tuple[Any, ...]:
        return *super().inputs(X), self._words

    def training(self) -> tuple[Any, ...]:
        return *super().training(), self._words

    def learn(self, stage: Any, *training: Any) -> Any:
        return call(stage.fit, *training[:2], seed=0, vocabulary=training[2])

    def apply(self, stage: Any, *inputs: Any) -> Any:
        return call(stage.encode, inputs[0], inputs[2], keypoints=inputs[1])

    def verify(self, result: Any, *inputs: Any) -> None:
        count = len(inputs[0])
        if isinstance(result, Codes):
            require(len(result) == count, f"{len(result)} codes for {count} descriptors. Return one for each.")
        else:
            require_table(result, (count, None), "one code for each descriptor", sparse=True, types="fiub")

    def width(self, result: Any) -> int:
        return as_codes(result).width


class PoolerTrial(RowTrial):
    forms: ClassVar = _REAL | _SPARSE

    def inputs(self, X: Any) -> tuple[Any, ...]:
        return as_codes(X) if is_sparse(X) else DenseCodes(X), samples.keypoints(X.shape[0]), samples.image(0)

    def training(self) -> tuple[Any, ...]:
        return [self.inputs(samples.rows(30, self.given, seed))[:2] for seed in range(12)], samples.labels(12)

    def apply(self, stage: Any, *inputs: Any) -> Any:
        return call(stage.pool, *inputs[:2], image=inputs[2])

    def verify(self, result: Any, *inputs: Any) -> None:
        cells = result[None] if isinstance(result, np.ndarray) and result.ndim == 1 else result
        require_table(cells, (None, None), "one row for each cell", sparse=True, types="fiub")

    def width(self, result: Any) -> int:
        return int(np.prod(result.shape))

    def verify_rest(self, stage: Any) -> None:
        a, b, *_ = (as_matrix(self.apply(stage, *inputs).reshape(1, -1)) for inputs in self.cases().values())
        with during("In merge", FIX):
            merged = stage.merge(a, b, 0.25)
        with wrong_on("two tiles to merge"):
            require_table(merged, a.shape, "one vector like the two", sparse=True)


class VectorTrial(RowTrial):
    """For the kinds that get image vectors, of which there is always one at least."""

    forms: ClassVar = _REAL | _SPARSE

    def bare_cases(self) -> Cases:
        return {"vectors of zeros": self.inputs(samples.zeros(3, self.given))}

    def inputs(self, X: Any) -> tuple[Any, ...]:
        return (X,)

    def alone_and_together(self, stage: Any) -> tuple[Any, Any]:
        return self._alone_and_together(stage)


class KernelTrial(VectorTrial):
    def bare_cases(self) -> Cases:
        return super().bare_cases() | {"zeros on both sides": (samples.zeros(3, self.given),) * 2}

    def inputs(self, X: Any) -> tuple[Any, ...]:
        return X, samples.rows(9, self.given, 9)

    def apply(self, stage: Any, *inputs: Any) -> Any:
        return stage(*inputs)

    def verify(self, result: Any, *inputs: Any) -> None:
        require_table(result, (inputs[0].shape[0], inputs[1].shape[0]), "k(a, b) for each row of A and each of B")

    def verify_rest(self, stage: Any) -> None:
        A = samples.rows(9, self.given)
        gram, own = stage(A.copy(), A.copy()), stage(A.copy())
        require(close([gram], [gram.T]), "k(a, b) differs from k(b, a). Make gram symmetric in its arguments.")
        require(close([own], [gram]), "gram(A, A) differs from gram(A, A.copy()). Fix the case of B is A.")
        diagonal = stage.self_similarity(A)
        require(close([diagonal], [np.diagonal(gram)]), "diagonal(A) is not that of gram(A, A). Fix it or remove it.")


@dataclass
class ClassifierTrial(VectorTrial):
    classes: int = 3

    def training(self) -> tuple[Any, ...]:
        return samples.rows(60, self.given, classes=self.classes), samples.labels(60, self.classes)

    def learn(self, stage: Any, *training: Any) -> Any:
        return call(stage.fit, *training, seed=0, groups=None, shared=None)

    def apply(self, stage: Any, *inputs: Any) -> Any:
        return stage.class_scores(*inputs)

    def verify(self, result: Any, *inputs: Any) -> None:
        require_table(result, (inputs[0].shape[0], self.classes), "one column a class, also for two classes")

    def verify_rest(self, stage: Any) -> None:
        classes = getattr(stage, "classes_", None)
        require(
            isinstance(classes, np.ndarray) and classes.tolist() == list(range(self.classes)),
            f"After fit, classes_ is {described(classes)}. Set self.classes_ = np.unique(y).",
        )
        two = replace(self, classes=2)
        X, y = two.training()
        (scores,) = two.verified(two.fitted(), {"vectors of two classes": (X,)})
        require(
            np.mean(scores.argmax(axis=1) == y) > 0.2,
            "It gives most of its training vectors the wrong class. The largest score wins: negate distances.",
        )
