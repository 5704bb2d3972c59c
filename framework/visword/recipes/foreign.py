"""A scikit-learn classifier as a pipeline's last stage."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from visword.components import Component, input_is_checked, learned, param
from visword.contracts import Classifier
from visword.errors import RecipeError, UnknownSetting, ViswordError, suggest
from visword.matrices import Matrix


@dataclass(kw_only=True)
class ForeignClassifier(Classifier):
    """Fits a copy of `estimator`. One that takes a precomputed kernel or metric gets that of the recipe's kernel."""

    estimator: Any = param(doc="An unfitted scikit-learn classifier.")

    estimator_: Any = learned()

    def validate(self) -> None:
        from sklearn.base import is_classifier

        if not hasattr(self.estimator, "__sklearn_tags__") or not is_classifier(self.estimator):
            raise RecipeError(f"expected a classifier, and scikit-learn says that {self.estimator!r:.80} is none.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Nested names lead straight to the estimator's parameters, as in `classifier__C`."""
        return self.estimator.get_params() if deep else super().get_params(deep=False)

    def set_params(self, **values: Any) -> Self:
        self.estimator = changed_estimator(self.estimator, values)
        return self

    @property
    def uses_kernel(self) -> bool:  # type: ignore[override]
        from sklearn.utils import get_tags

        return bool(get_tags(self.estimator).input_tags.pairwise)

    def fit(self, X: Matrix, y: Any = None, seed: int = 0) -> Self:
        from sklearn.base import clone

        changes: dict[str, Any] = dict.fromkeys(self._named("random_state", None), seed)
        changes |= dict.fromkeys(self._named("decision_function_shape", "ovo"), "ovr")  # a column a class
        self.vectors_ = X if self.uses_kernel else None
        self.estimator_ = self._run(clone(self.estimator).set_params(**changes).fit, X, y)
        self.classes_ = np.unique(y)
        return self

    def class_scores(self, X: Matrix) -> np.ndarray:
        if hasattr(self.estimator_, "decision_function"):
            scores = self._run(self.estimator_.decision_function, X)
            return np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
        if hasattr(self.estimator_, "predict_proba"):
            return self._run(self.estimator_.predict_proba, X)
        return (self._run(self.estimator_.predict, X)[:, None] == self.classes_).astype(np.float64)

    def _run(self, method: Any, X: Matrix, *args: Any) -> Any:
        if self.vectors_ is not None:
            X = self._distances(X) if self._named("metric", "precomputed") else self.gram(X, self.vectors_)
        token = input_is_checked.set(False)  # a scikit-learn Pipeline may hand anything to a stage of ours
        try:
            return method(X, *args)
        finally:
            input_is_checked.reset(token)

    def _distances(self, X: Matrix) -> np.ndarray:
        lengths = self.kernel_diagonal(X)[:, None] + self.kernel_diagonal(self.vectors_)
        return np.sqrt(np.maximum(lengths - 2 * self.gram(X, self.vectors_), 0))

    def _named(self, name: str, value: str | None) -> list[str]:
        """The estimator's parameters, at any depth, that have this name and value."""
        return [k for k, v in self.estimator.get_params().items() if k.split("__")[-1] == name and v == value]


def changed_estimator(estimator: Any, values: dict[str, Any]) -> Any:
    """An unfitted copy, with the values that a recipe gives its parameters."""
    from sklearn.base import clone

    valid = estimator.get_params()
    for name in values:
        if name not in valid:
            raise UnknownSetting(f"unknown setting. {suggest(name, valid)}", (name,))
    return clone(estimator).set_params(**values)


def require_storable(pipeline: Component) -> None:
    for _, part in pipeline.parts():
        if isinstance(part, ForeignClassifier):
            raise ViswordError(
                f"This model ends in scikit-learn's {type(part.estimator).__name__}, which only pickle can store, "
                "and a model file holds no pickle because opening one can run any code. Train with the classifier "
                "svm, linear_svm or knn; or keep the model with joblib.dump(model, path), for your own use."
            )
