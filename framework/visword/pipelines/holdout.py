"""Training images that are held out in turn, to learn what new ones will look like."""

import numpy as np

from visword.pipelines.sampling import in_turns

#: At most this many training images take part.
MAX_IMAGES = 6000


def draw_folds(y: np.ndarray, groups: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that take part, and the fold of each.

    A group lies in one fold, and each class is spread over the folds. Rows whose fold would take a whole
    class away get -1, and are never held out.
    """
    order = in_turns(len(y), y, seed)[: max(MAX_IMAGES, y.max() + 1)]
    names, first = np.unique(groups[order], return_index=True)
    dealt = np.empty(groups.max() + 1, int)
    dealt[names[np.lexsort((first, y[order[first]]))]] = np.arange(len(names)) % count
    rows = np.sort(order)
    y, groups = y[rows], groups[rows]
    folds = dealt[groups]
    for fold in range(count):
        stays = np.bincount(y, folds != fold) > 0
        folds[np.isin(groups, groups[~stays[y]])] = -1
    return rows, folds
