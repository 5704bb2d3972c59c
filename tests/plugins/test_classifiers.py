import subprocess
import sys

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from samples import histograms
from visword_plugins.classifiers import KNN, SVM
from visword_plugins.kernels import RBF


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_equals_one_machine_a_class(classes):
    X, Q, y = histograms(0, 60, 8), histograms(1, 20, 8), np.arange(60) % classes
    scores = SVM(C=3).with_kernel(RBF(gamma=2)).fit(X, y).class_scores(Q)
    expected = [SVC(C=3, gamma=2).fit(X, y == c).decision_function(Q) for c in range(classes)]
    np.testing.assert_allclose(scores.T, expected, atol=5e-3)


@pytest.mark.parametrize("classifier", [SVM(C=1), KNN(neighbors=25)])
def test_a_rare_class_counts_as_much_as_a_common_one(classifier):
    rng = np.random.default_rng(0)

    def draw(common, rare):
        y = np.repeat([0, 1], [common, rare])
        return np.column_stack([rng.normal(1.5 * y - 0.75), np.full(len(y), 3)]), y

    train, (Q, truth) = draw(400, 30), draw(0, 400)
    assert np.mean(classifier.fit(*train).predict(Q) == truth) > 0.6
    assert np.mean(classifier.set_params(balanced=False).fit(*train).predict(Q) == truth) < 0.35


@pytest.mark.parametrize("k", [1, 5])
def test_knn_is_a_cosine_vote(k):
    X, Q, y = histograms(0, 60, 12, 1), histograms(1, 30, 12, 1), np.array(list("abc") * 20)
    reference = KNeighborsClassifier(k, metric="cosine", weights=lambda d: 1 - d).fit(X, y)
    np.testing.assert_allclose(KNN(neighbors=k).fit(X, y).class_scores(Q), reference.predict_proba(Q), atol=1e-5)


def test_training_spares_the_import_of_scikit_learn_and_leaves_it_usable():
    code = """
import sys
from visword_plugins.classifiers import SVM
X, y = [[0.0], [1.0]], [0, 1]
for _ in range(2):
    print(SVM().fit(X, y).predict(X), "sklearn" in sys.modules)
from sklearn.svm import SVC
print(SVC().fit(X, y).predict(X), SVM().fit(X, y).predict(X))
"""
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines == ["[0 1] False", "[0 1] False", "[0 1] [0 1]"]
