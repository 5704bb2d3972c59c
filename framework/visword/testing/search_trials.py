"""The trials of the kinds that search: indexes and verifiers."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from visword.codes import Codes, SparseCodes
from visword.components import call
from visword.contracts import Traits
from visword.features import Features, Keypoints
from visword.pipelines.chain import fitting
from visword.postings import Match, Postings, Signature
from visword.testing import samples
from visword.testing.row_trials import DrawnWords
from visword.testing.running import during, require
from visword.testing.snapshots import close
from visword.testing.trials import FIX, Cases, Trial, described, require_table, wrong_on

Document = tuple[Features, Codes]

_WORDS, _SIZE, _SHIFT = 256, (640, 480), np.array((40, -25), np.float32)


class DocumentTrial(Trial):
    forms: ClassVar = {
        "real descriptors": Traits(width=samples.WIDTH),
        "packed bits": Traits(width=samples.WIDTH, binary=True),
    }

    @cached_property
    def words(self) -> Any:
        return DrawnWords(words=_WORDS).fit(self.rows(_WORDS, 1000))

    def rows(self, count: int, seed: int) -> np.ndarray:
        values = np.random.default_rng(seed).random((count, samples.WIDTH), np.float32)
        return (256 * values).astype(np.uint8) if self.given.binary else values

    def document(self, seed: int, count: int = 80) -> Document:
        rng, rows = np.random.default_rng([seed, 1]), self.rows(count, seed)
        xy = (0.1 + 0.8 * rng.random((count, 2))) * _SIZE
        keypoints = Keypoints.at(xy, _SIZE, size=rng.uniform(12, 32, count), angle=rng.uniform(0, 6, count))
        return self.coded(Features(keypoints, rows))

    def coded(self, features: Features) -> Document:
        distances = np.square(features.descriptors[:, None].astype(np.float32) - self.words.words_).sum(axis=2)
        return features, SparseCodes.from_table(distances.argmin(axis=1)[:, None], None, _WORDS)

    def declared(self) -> Traits:
        return fitting(self.prototype, self.given, vocabulary=self.words)

    def training(self) -> tuple[Any, ...]:
        return [self.document(seed) for seed in range(100, 112)], self.words

    def learn(self, stage: Any, *training: Any) -> Any:
        return call(stage.fit, training[0], seed=0, vocabulary=training[1])


class IndexTrial(DocumentTrial):
    """The inputs are a query, the documents and the vocabulary. The result is their signatures and the scores."""

    def inputs(self, query: Document, *more: Document) -> tuple[Any, ...]:
        return query, [*map(self.document, range(4)), *more], self.words

    def cases(self) -> Cases:
        queries = {"a query": self.document(1), "another query": self.document(2), "one keypoint": self.document(5, 1)}
        return {label: self.inputs(query) for label, query in queries.items()}

    def bare_cases(self) -> Cases:
        bare = self.document(0, 0)
        return {
            "a query with no keypoints": self.inputs(bare),
            "a document with no keypoints": self.inputs(self.document(1), bare),
        }

    def apply(self, stage: Any, *inputs: Any) -> Any:
        query, documents, words = inputs
        signatures = [call(stage.sign, *each, words, query=each is query) for each in (query, *documents)]
        with wrong_on("a document to sign"):
            for signature in signatures:
                _require_signature(signature, signatures[0])
        return signatures, _scores(stage, signatures[0], signatures[1:])

    def verify(self, result: Any, *inputs: Any) -> None:
        require(not (result[1] < 0).any(), "scores below 0. Add 0 for no likeness, and more for more.")

    def alone_and_together(self, stage: Any) -> tuple[Any, Any]:
        # The lists on disk come in several parts.
        (query, *documents), together = self.apply(stage, *self.inputs(self.document(1)))
        return np.concatenate([_scores(stage, query, [each]) for each in documents]), together

    def verify_rest(self, stage: Any) -> None:
        (query, *documents), scores = self.apply(stage, *self.inputs(self.document(1)))
        require(
            close([_scores(stage, query, documents, start=1) - 1], [scores]),
            "score replaces what `scores` holds. Add to it: scores[documents] += similarities.",
        )
        norms = np.array([query.norm * each.norm for each in documents])
        divided = np.divide(scores, norms, out=np.zeros(len(norms)), where=norms > 0)
        require(
            divided.argmax() == 1,
            "A document is not the best answer to itself. Add to `scores` in place, more for what is more alike, "
            "and give each signature a norm above 0.",
        )


def _scores(stage: Any, query: Signature, documents: list[Signature], start: float = 0) -> np.ndarray:
    postings, scores = Postings.of(documents), np.full(len(documents), start, np.float32)
    for array in postings:
        array.setflags(write=False)  # as they are when they come from a file
    call(stage.score, query, postings, scores)
    return scores


def _require_signature(found: Any, usual: Signature) -> None:
    require(isinstance(found, Signature), f"{described(found)}. Return visword.Signature(words, payload, norm).")
    words = found.words
    is_list = isinstance(words, np.ndarray) and words.ndim == 1 and words.dtype == np.int32
    require(is_list, f"{described(words)} for the words. Return a 1-D array of int32.")
    require((np.diff(words, prepend=-1) > 0).all(), "words that are negative, repeated or unsorted. Use np.unique.")
    require_table(found.payload, (len(words), None), "one row of payload for each word", types="fiu")
    require(
        (found.payload.dtype, found.payload.shape[1]) == (usual.payload.dtype, usual.payload.shape[1]),
        "payloads of different types or widths. Keep one for all documents, also for those with no words.",
    )
    is_number = np.ndim(found.norm) == 0 and found.norm is not None
    require(is_number and not found.norm < 0, f"the norm {found.norm!r}. Give a number of 0 or more.")


class VerifierTrial(DocumentTrial):
    """The inputs are a query and a candidate. The result is what was kept of each, and the match."""

    def shifted(self, seed: int) -> tuple[Document, Document]:
        """An image, and most of its keypoints moved and in another order."""
        query = self.document(seed)
        keypoints, rows = query[0].take(np.random.default_rng(seed).permutation(len(query[1]))[:70])
        return query, self.coded(Features(replace(keypoints, xy=keypoints.xy + _SHIFT), rows))

    def cases(self) -> Cases:
        query = self.document(3)
        keypoints, rows = query[0]
        return {
            "a shifted copy": self.shifted(1),
            "another shifted copy": self.shifted(2),
            "unrelated images": (query, self.document(4, 60)),
            "matches that all go to one point": (
                query,
                self.coded(Features(replace(keypoints, xy=np.full_like(keypoints.xy, 100)), rows)),
            ),
        }

    def bare_cases(self) -> Cases:
        usual, bare, one = (self.document(1, count) for count in (80, 0, 1))
        return {
            "a query with no keypoints": (bare, usual),
            "a candidate with no keypoints": (usual, bare),
            "one keypoint on each side": (one, one),
        }

    def apply(self, stage: Any, *inputs: Any) -> Any:
        kept = [call(stage.keep, features, codes=codes, query=not i) for i, (features, codes) in enumerate(inputs)]
        with wrong_on("features to keep"):
            for each in kept:
                require(isinstance(each, Features), f"{described(each)}. Return visword.Features(keypoints, rows).")
                require_table(each.descriptors, (len(each.keypoints), None), "a row for each keypoint", types="fiu")
        return *kept, call(stage.verify, *kept, seed=0)

    def verify(self, result: Any, *inputs: Any) -> None:
        query, candidate, match = result
        if match is None:
            return
        require(
            isinstance(match, Match), f"{described(match)}. Return visword.Match(transform, pairs, verified) or None."
        )
        require_table(match.transform, (3, 3), "the transform from the query to the candidate")
        require_table(match.pairs, (len(match.pairs), 2), "two keypoints' numbers for each inlier", types="iu")
        for numbers, side in zip(match.pairs.T, (query, candidate), strict=True):
            within = ((numbers >= 0) & (numbers < len(side.keypoints))).all()
            require(within, "pairs that name no keypoint. Put the query's number first, then the candidate's.")
            require(len(set(numbers)) == len(numbers), "one keypoint in several pairs. Keep the best pair of each.")

    def verify_rest(self, stage: Any) -> None:
        found = {}
        for label, inputs in self.cases().items():
            with during(f"On {label}", FIX):
                found[label] = self.apply(stage, *inputs)
            right, match = "copy" in label, found[label][2]
            require(
                bool(match and match.verified) == right,
                f"It does not verify {label}. Look at its thresholds."
                if right
                else f"It verifies {label}. Ask for more inliers, and for inliers at different places in both images.",
            )
        query, candidate, match = found["a shifted copy"]
        first, second = query.keypoints.xy[match.pairs[:, 0]], candidate.keypoints.xy[match.pairs[:, 1]]
        moved = first @ match.transform[:, :2].T + match.transform[:, 2]
        require(
            len(first) and np.median(np.abs(moved[:, :2] / moved[:, 2:] - second)) < 5,
            "Its transform does not take the query's inliers to the candidate's. Give the 3×3 matrix that multiplies "
            "the query's column (x, y, 1), not its inverse or its transpose.",
        )
