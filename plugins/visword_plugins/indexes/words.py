"""Which words a document holds, and how rare each is among documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visword import Codes, Features, SparseCodes, ViswordError

Documents = Sequence[tuple[Features, Codes]]


class Occurrences(NamedTuple):
    """The positive entries of a document's codes, word by word."""

    words: np.ndarray  #: int32, rising and distinct
    starts: np.ndarray  #: where each word's entries start, and where the last one's end
    rows: np.ndarray  #: each entry's descriptor
    weights: np.ndarray

    @classmethod
    def of(cls, codes: Codes) -> "Occurrences":
        if isinstance(codes, SparseCodes):
            rows, words, weights = np.repeat(np.arange(len(codes)), np.diff(codes.starts)), codes.index, codes.weight
        else:
            dense = codes.to_dense()
            rows, words = np.nonzero(dense)
            weights = dense[rows, words]
        if len(words) and not 0 <= words.min() <= words.max() < codes.width:
            raise ViswordError(f"A code names a column outside its width of {codes.width}.")
        order = np.flatnonzero(weights > 0)
        order = order[np.argsort(words[order], kind="stable")]
        firsts = np.flatnonzero(np.diff(words[order], prepend=-1))
        return cls(words[order[firsts]].astype(np.int32), np.append(firsts, len(order)), rows[order], weights[order])


def learn_idf(documents: Documents) -> np.ndarray:
    """ln((N + 1) / n) for a word in n of N documents, where a word in none counts as in one.

    The extra document stands for those that are added later. With it a word in every document weighs little but
    not nothing, so that a collection of one image, or of copies of one, can be searched.
    """
    holders = np.zeros(documents[0][1].width, np.int32)
    for _, codes in documents:
        holders[Occurrences.of(codes).words] += 1
    return np.log((len(documents) + 1) / np.maximum(holders, 1)).astype(np.float32)
