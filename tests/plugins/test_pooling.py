import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from visword import DenseCodes, Keypoints, SparseCodes, ViswordError
from visword.codes import as_codes
from visword_plugins.kernels import Intersection
from visword_plugins.poolers import Avg, Max, Pyramid


def pooled(xy, words, width, pooler):
    codes = SparseCodes.from_table(np.reshape(words, (-1, 1)), None, width)
    return pooler.pool(codes, Keypoints.at(xy, (64, 64))).reshape(1, -1)


def test_the_worked_example_gives_three_and_a_half():
    def image(cells):
        return pooled(16 * np.array(cells) + 8, [0] * len(cells), 1, Pyramid(reduce="sum"))

    a = image([(0, 0), (2, 0), (2, 0), (3, 0), (0, 2), (0, 2), (2, 2), (3, 2), (3, 3)])
    b = image([(0, 0), (3, 0), (3, 1), (1, 2), (1, 3)])
    assert (4 * a[0, 1:5]).tolist() == [1, 3, 2, 3] and (4 * b[0, 1:5]).tolist() == [1, 2, 2, 0]
    assert Intersection()(a, b).item() == 3.5


@given(st.integers(0, 4), st.integers(0, 1000))
def test_both_forms_of_the_pyramid_match_agree(top, seed):
    rng = np.random.default_rng(seed)
    images = [(rng.integers(64, size=(n, 2)), rng.integers(3, size=n)) for n in rng.integers(1, 90, 2)]

    def overlap(level):
        edges = [np.linspace(0, 64, 2**level + 1)] * 2 + [np.arange(4)]
        return np.minimum(*(np.histogramdd(np.column_stack(image), edges)[0] for image in images)).sum()

    expected = overlap(top) + sum(2.0 ** (k - top) * (overlap(k) - overlap(k + 1)) for k in range(top))
    pooler = Pyramid(grids=[2**k for k in range(top + 1)], reduce="sum")
    assert Intersection()(*(pooled(*image, 3, pooler) for image in images)).item() == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("reduce", ["sum", "avg", "max"])
@given(count=st.integers(0, 25), absolute=st.booleans())
def test_cells_equal_a_plain_loop(form, reduce, count, absolute):
    rng = np.random.default_rng(count)
    rows = rng.normal(size=(count, 5)) * (rng.random((count, 5)) < 0.7)
    xy = rng.integers(0, (40, 30), (count, 2))
    pooler = Pyramid(grids=[1, 2, "3x1"], weights=[1, 2, 3], reduce=reduce, absolute=absolute)
    expected = []
    for weight, (down, across) in enumerate([(1, 1), (2, 2), (3, 1)], 1):
        for i, j in np.ndindex(down, across):
            inside = (abs(rows) if absolute else rows)[(xy[:, 1] * down // 30 == i) & (xy[:, 0] * across // 40 == j)]
            cell = inside.max(axis=0) if reduce == "max" and len(inside) else inside.sum(axis=0)
            expected.append(weight * cell / (max(count, 1) if reduce == "avg" else 1))
    np.testing.assert_allclose(pooler.pool(as_codes(form(rows)), Keypoints.at(xy, (40, 30))), expected, atol=1e-5)


def test_whole_image_poolers():
    codes, points = DenseCodes(np.array([[1, -4], [3, -2]])), Keypoints.at([(0, 0), (1, 1)], (2, 2))
    assert [p.pool(codes, points).tolist() for p in (Avg(), Max(), Max(absolute=True))] == [
        [[2, -3]],
        [[3, -2]],
        [[3, 4]],
    ]


def test_very_wide_codes_pool_into_a_sparse_vector():
    vector = pooled([(0, 0), (60, 60), (60, 60)], [5, 10**8, 10**8], 10**9, Pyramid(grids=[2], reduce="sum")).tocsr()
    assert dict(zip(vector.indices, vector.data, strict=True)) == {5: 1, 3 * 10**9 + 10**8: 2}


def test_a_code_outside_its_width_is_refused():
    with pytest.raises(ViswordError, match="outside its width"):
        pooled([(0, 0)], [3], 3, Avg())
