"""Each guard takes a stage and the leading arguments of one of its methods, and returns them checked."""

from typing import TYPE_CHECKING, Any

import numpy as np

from visword.components import not_fitted, parameters
from visword.errors import DataError, RecipeError
from visword.features import Keypoints
from visword.matrices import Matrix
from visword.rows import as_bytes, as_labels, as_rows, require_content, require_finite
from visword.values import checked, part_type

if TYPE_CHECKING:
    from visword.codes import Codes


def needs_bits(stage: Any) -> bool:
    return stage.accepts(binary=True) and not stage.accepts()


def training_rows(stage: Any, X: Any) -> tuple[Matrix]:
    _check_parameters(stage)
    X = _rows(stage, X)
    require_content(X, type(stage).__name__)
    return (X,)


def labelled_rows(classifier: Any, X: Any, y: Any) -> tuple[Matrix, np.ndarray]:
    (X,) = training_rows(classifier, X)
    return X, as_labels(y, X.shape[0])


def sample(vocabulary: Any, X: Any) -> tuple[np.ndarray]:
    vocabulary.require_number()
    (X,) = training_rows(vocabulary, X)
    if len(X) < vocabulary.words:
        raise DataError(
            f"The vocabulary asks for {vocabulary.words:,} words, but there are only {len(X):,} descriptors "
            f"(n_samples = {len(X)})."
        )
    return (X,)


def new_rows(stage: Any, X: Any) -> tuple[Matrix]:
    name = type(stage).__name__
    if not stage.__sklearn_is_fitted__():
        raise not_fitted(name)
    X = _rows(stage, X)
    if X.shape[1] != (width := vars(stage).get("n_features_in_", X.shape[1])):
        raise DataError(f"X has {X.shape[1]} features, but {name} is expecting {width} features as input.")
    return (X,)


def descriptors(coder: Any, X: Any, vocabulary: Any) -> tuple[np.ndarray, Any]:
    name = type(coder).__name__
    if coder.needs_vocabulary and vocabulary is None:
        raise DataError(f"{name} needs a fitted vocabulary: encode(X, vocabulary).")
    X = as_rows(X, name, bits=coder.accepts_binary)
    if coder.needs_vocabulary and X.shape[1] != (width := vocabulary.words_.shape[1]):
        raise DataError(f"The words have {width} values, and these descriptors have {X.shape[1]}.")
    return X, vocabulary


def placed_codes(pooler: Any, codes: Any, keypoints: Any) -> tuple["Codes", Any]:
    from visword.codes import Codes, as_codes

    if not isinstance(codes, Codes):
        codes = as_codes(as_rows(codes, type(pooler).__name__, sparse=True))
    if keypoints is not None and not (isinstance(keypoints, Keypoints) and len(keypoints) == len(codes)):
        raise DataError(f"Expected visword.Keypoints, one for each of the {len(codes):,} codes.")
    return codes, _NoPositions(len(codes)) if keypoints is None else keypoints


def _check_parameters(stage: Any) -> None:
    for name, parameter in parameters(type(stage)).items():
        try:
            if not part_type(parameter.type):
                checked(parameter, getattr(stage, name))
        except RecipeError as error:
            raise error.under(type(stage).__name__, name) from None
    stage.validate()


def _rows(stage: Any, X: Any) -> Matrix:
    name = type(stage).__name__
    X = as_rows(X, name, sparse=stage.accepts(sparse=True), bits=stage.accepts(binary=True))
    require_finite(X)
    return as_bytes(X, name) if needs_bits(stage) else X


class _NoPositions:
    """Stands in for the keypoints of codes that come without any."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getattr__(self, name: str) -> Any:
        raise DataError("This pooler needs positions: pool(codes, visword.Keypoints.at(xy, (width, height))).")
