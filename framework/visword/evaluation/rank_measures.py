"""How well one ranking finds a query's group."""

from collections.abc import Hashable, Sequence, Set

import numpy as np

RANKS = (1, 5, 10)

#: Each measure's key and title.
TITLES = {"map": "mAP", "ns": "N-S", "precision_at_1": "P@1"} | {f"recall_at_{k}": f"recall@{k}" for k in RANKS}

LEGEND = (
    "N-S is the number of the query's group among the first four, the query included. The others leave the query "
    "out: P@1 is how often the first is right, and recall@k the share of the rest of the group among the first k."
)


def score_ranking(ranking: Sequence[Hashable], group: Set[Hashable], query: Hashable) -> dict[str, float]:
    """`group` holds the right answers, and one at least besides the query. Those not ranked count as never found."""
    wanted = len(group - {query})
    right = np.array([each in group for each in ranking if each != query], bool)
    places = np.flatnonzero(right) + 1
    return {
        "map": float((np.arange(1, len(places) + 1) / places).sum() / wanted),
        "ns": float(sum(each in group for each in ranking[:4])),
        "precision_at_1": float(right[:1].sum()),
    } | {f"recall_at_{k}": float(right[:k].sum() / wanted) for k in RANKS}
