"""What retrieval's stages hand each other. A document is an image, or one tile of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visword.jit import compiled


class Signature(NamedTuple):
    """A document or a query as an index sees it."""

    words: np.ndarray  #: (n,) int32, rising and distinct
    payload: np.ndarray  #: (n, k), of one type and width for all: each word's weight, say, or its bits
    norm: float  #: the engine divides a score by the norms of both sides; 0 gives the score 0


class Postings(NamedTuple):
    """Inverted lists. That of `words[i]` is the rows from `starts[i]` to `starts[i + 1]`. All may be read-only."""

    words: np.ndarray  #: (w,) int32, rising and distinct
    starts: np.ndarray  #: (w + 1,) int64
    documents: np.ndarray  #: (p,) int32, numbered from 0 and rising within a list
    payload: np.ndarray  #: (p, k)

    @classmethod
    def of(cls, signatures: Sequence[Signature]) -> "Postings":
        """The lists of at least one document."""
        words = np.concatenate([signature.words for signature in signatures])
        documents = np.repeat(np.arange(len(signatures), dtype=np.int32), [len(s.words) for s in signatures])
        order = np.argsort(words, kind="stable")
        words = words[order]
        starts = np.append(np.flatnonzero(np.diff(words, prepend=-1)), len(words))
        payload = np.concatenate([signature.payload for signature in signatures])
        return cls(words[starts[:-1]], starts, documents[order], payload[order])

    def spans(self, words: np.ndarray) -> np.ndarray:
        """(n, 2): where the list of each of these words starts and ends. An absent word's is empty."""
        return look_up(self.words, self.starts, np.array(words, np.int64))[1]


class Match(NamedTuple):
    """A geometric fit of a query to a candidate."""

    transform: np.ndarray  #: 3×3, from the query's coordinates to the candidate's
    pairs: np.ndarray  #: (inliers, 2) numbers of keypoints in the query and the candidate, none of them twice
    verified: bool  #: whether the fit is too good for chance


@compiled
def look_up(known: np.ndarray, starts: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's place among the `known`, or -1, and the span of its list.

    A query looks its words up in every segment, which with NumPy's search takes as long as the scoring.
    """
    places, spans = np.zeros(len(words), np.int64), np.zeros((len(words), 2), np.int64)
    # All words take each step of the bisection together and without a branch, so their cache misses overlap.
    left = len(known)
    while left > 1:
        half = left // 2
        for i in range(len(words)):
            places[i] += half * (known[np.uint64(places[i] + half)] <= words[i])
        left -= half
    for i in range(len(words)):
        if left and known[places[i]] == words[i]:
            spans[i, 0], spans[i, 1] = starts[places[i]], starts[places[i] + 1]
        else:
            places[i] = -1
    return places, spans
