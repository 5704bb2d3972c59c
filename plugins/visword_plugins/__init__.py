"""The built-in algorithms. They reach visword as any plugin does: through hooks and an entry point."""

from visword import hookimpl


@hookimpl
def visword_preprocessors() -> dict[str, str]:
    return _offers("preprocessors", resize="Resize", clahe="CLAHE", blur="Blur")


@hookimpl
def visword_detectors() -> dict[str, str]:
    return _offers("detectors", grid="Grid", dog="DoG")


@hookimpl
def visword_descriptors() -> dict[str, str]:
    return _offers("descriptors", dense_sift="DenseSIFT", sift="SIFT")


@hookimpl
def visword_transforms() -> dict[str, str]:
    return _offers("transforms", l1="L1", l2="L2", power="Power", root="Root", tfidf="TfIdf", standardize="Standardize")


@hookimpl
def visword_vocabularies() -> dict[str, str]:
    return _offers("vocabularies", kmeans="KMeans")


@hookimpl
def visword_coders() -> dict[str, str]:
    return _offers("coders", vq="VQ")


@hookimpl
def visword_poolers() -> dict[str, str]:
    return _offers("poolers", avg="Avg", max="Max", pyramid="Pyramid")


@hookimpl
def visword_kernels() -> dict[str, str]:
    return _offers(
        "kernels", linear="Linear", intersection="Intersection", chi2="Chi2", hellinger="Hellinger", rbf="RBF"
    )


@hookimpl
def visword_classifiers() -> dict[str, str]:
    return _offers("classifiers", svm="SVM", knn="KNN")


def _offers(package: str, **classes: str) -> dict[str, str]:
    return {name: f"visword_plugins.{package}:{cls}" for name, cls in classes.items()}
