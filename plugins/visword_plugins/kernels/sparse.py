"""Gram matrices of sparse rows, for kernels Σ f(a_i, b_i) in which f is 0 if either value is.

Only the columns that are in use take time or memory. Those that many rows share go to the kernel's dense code;
in the others, each entry of A meets a list of B's entries.
"""

from collections.abc import Callable

import numpy as np

from visword import Matrix, compiled, parallel_blocks
from visword_plugins.sparse_columns import keep_columns, narrowed

MINIMUM, HARMONIC, PRODUCT = 0, 1, 2

#: A column is treated as dense if more than this share of B's rows use it.
_CROWDED = 0.12
_DENSE_COLUMNS = 2048


def sparse_gram(A: Matrix, B: Matrix, term: int, dense_gram: Callable[[Matrix, Matrix], np.ndarray]) -> np.ndarray:
    from scipy.sparse import csr_array

    symmetric = B is A
    columns, B = narrowed(csr_array(B))
    A = B if symmetric else keep_columns(csr_array(A), columns)
    lists = B.tocsc()
    sizes = np.diff(lists.indptr)
    crowded = sizes > max(_CROWDED * B.shape[0], 8)
    gram = np.zeros((A.shape[0], B.shape[0]), np.float32)
    ends = np.where(crowded, lists.indptr[:-1], lists.indptr[1:])

    def fill(block: slice) -> None:
        starts = A.indptr[block.start : block.stop + 1]
        _match_lists(starts, A.indices, A.data, lists.indptr, ends, lists.indices, lists.data, term, gram[block])

    parallel_blocks(fill, A.shape[0], 64)
    dense = np.flatnonzero(crowded)
    for start in range(0, len(dense), _DENSE_COLUMNS):
        part = dense[start : start + _DENSE_COLUMNS]
        right = lists[:, part].toarray(order="C")
        gram += dense_gram(right if symmetric else A[:, part].toarray(order="C"), right)
    return gram


@compiled
def _match_lists(
    starts: np.ndarray,
    columns: np.ndarray,
    left: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    right: np.ndarray,
    term: int,
    gram: np.ndarray,
) -> None:
    for i in range(len(gram)):
        for n in range(starts[i], starts[i + 1]):
            a, column = left[n], columns[n]
            if a == 0:
                continue
            for m in range(np.uint64(firsts[column]), np.uint64(ends[column])):
                b = right[m]
                value = min(a, b) if term == MINIMUM else a * b if term == PRODUCT else (a + a) * b / (a + b)
                gram[i, np.uint64(rows[m])] += value
