"""The kinds that rank and verify images."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from visword.contracts.stage import Stage
from visword.features import Features
from visword.postings import Match, Postings, Signature

if TYPE_CHECKING:
    from visword.codes import Codes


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
