"""An index or a verifier with one fault fails the one check that is meant for it."""

from dataclasses import dataclass

import numpy as np
import pytest

from visword.testing import checks
from visword_plugins.indexes import Inverted
from visword_plugins.verifiers import RANSAC


def signing(change):
    return {"sign": lambda self, *inputs: change(Inverted.sign(self, *inputs))}


def verifying(change):
    return {"verify": lambda self, *sides: (match := RANSAC.verify(self, *sides)) and change(match)}


def replacing(self, query, postings, scores):
    scores[:] = 0
    Inverted.score(self, query, postings, scores)


def by_the_others(self, query, postings, scores):
    Inverted.score(self, query, postings, own := np.zeros_like(scores))
    scores += own * len(scores)


BROKEN = [
    ("shapes", "unsorted", Inverted, signing(lambda s: s._replace(words=s.words[::-1].copy()))),
    ("shapes", "int32", Inverted, signing(lambda s: s._replace(words=s.words.astype(np.int64)))),
    ("shapes", "payload", Inverted, signing(lambda s: s._replace(payload=s.payload.ravel()))),
    ("shapes", "itself", Inverted, {"score": lambda self, query, postings, scores: None}),
    ("shapes", "Add to it", Inverted, {"score": replacing}),
    ("empty", "NaN", Inverted, signing(lambda s: s._replace(norm=s.norm or np.nan))),
    ("batches", "alone", Inverted, {"score": by_the_others}),
    ("shapes", "inverse", RANSAC, verifying(lambda m: m._replace(transform=np.linalg.inv(m.transform)))),
    ("shapes", "several pairs", RANSAC, verifying(lambda m: m._replace(pairs=m.pairs.repeat(2, axis=0)))),
    ("shapes", "query's number first", RANSAC, verifying(lambda m: m._replace(pairs=m.pairs[:, ::-1]))),
    ("shapes", "does not verify", RANSAC, verifying(lambda m: m._replace(verified=False))),
]


@pytest.mark.parametrize(("name", "words", "base", "members"), BROKEN, ids=[row[1] for row in BROKEN])
def test_one_fault_fails_one_check(name, words, base, members):
    cls = dataclass(kw_only=True)(type("Mine", (base,), {"__module__": __name__, **members}))
    found = {each.name: each.outcome.message for each in checks(cls) if each.outcome.status == "failed"}
    assert list(found) == [name], found
    assert words in found[name]
