"""The linear kernel: k(a, b) = Σ a_i b_i."""

import numpy as np

from visword import Kernel, Matrix, is_sparse, parallel_blocks
from visword_plugins.kernels.sparse import PRODUCT, sparse_gram
from visword_plugins.rows import squared_norms


class Linear(Kernel):
    """The dot product; with normalize, the cosine."""

    @property
    def is_linear(self) -> bool:
        return not self.normalize

    def gram(self, A: Matrix, B: Matrix) -> np.ndarray:
        return dot_products(A, B)

    def diagonal(self, A: Matrix) -> np.ndarray:
        return squared_norms(A)


def dot_products(A: Matrix, B: Matrix) -> np.ndarray:
    if is_sparse(A) or is_sparse(B):
        return sparse_gram(A, B, PRODUCT, dot_products)
    gram = np.empty((len(A), len(B)), np.float32)

    def fill(block: slice) -> None:
        rows = slice(block.stop if B is A else len(A))
        gram[rows, block] = A[rows] @ B[block].T
        if B is A:
            gram[block, : block.start] = gram[: block.start, block].T

    parallel_blocks(fill, len(B), 192)
    return gram
