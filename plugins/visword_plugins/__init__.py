"""The built-in algorithms. They reach visword as any plugin does: through hooks and an entry point."""

from visword import hookimpl


@hookimpl
def visword_preprocessors() -> dict[str, str]:
    return _offers("preprocessors", resize="Resize", clahe="CLAHE", blur="Blur", mask="Mask")


@hookimpl
def visword_detectors() -> dict[str, str]:
    return _offers("detectors", grid="Grid", dog="DoG", harris="Harris", orb="ORB", mser="MSER")


@hookimpl
def visword_descriptors() -> dict[str, str]:
    return _offers(
        "descriptors",
        dense_sift="DenseSIFT",
        sift="SIFT",
        distinct_sift="DistinctSIFT",
        orb="ORB",
        hog="HOG",
        lbp="LBP",
        color="Color",
        spectrum="Spectrum",
    )


@hookimpl
def visword_transforms() -> dict[str, str]:
    return _offers(
        "transforms",
        l1="L1",
        l2="L2",
        power="Power",
        root="Root",
        tfidf="TfIdf",
        standardize="Standardize",
        pca="PCA",
        position="Position",
    )


@hookimpl
def visword_vocabularies() -> dict[str, str]:
    return _offers(
        "vocabularies",
        kmeans="KMeans",
        tree="Tree",
        dictionary="Dictionary",
        spams="SPAMS",
        gmm="GMM",
        kmajority="KMajority",
        mean_shift="MeanShift",
    )


@hookimpl
def visword_coders() -> dict[str, str]:
    return _offers(
        "coders",
        vq="VQ",
        soft="Soft",
        sparse="Sparse",
        spams="SPAMS",
        llc="LLC",
        vlad="VLAD",
        fisher="Fisher",
        lattice="Lattice",
        identity="Identity",
    )


@hookimpl
def visword_poolers() -> dict[str, str]:
    return _offers("poolers", avg="Avg", max="Max", pyramid="Pyramid", regions="Regions")


@hookimpl
def visword_kernels() -> dict[str, str]:
    return _offers(
        "kernels", linear="Linear", intersection="Intersection", chi2="Chi2", hellinger="Hellinger", rbf="RBF"
    )


@hookimpl
def visword_classifiers() -> dict[str, str]:
    return _offers("classifiers", svm="SVM", knn="KNN", linear_svm="LinearSVM")


@hookimpl
def visword_indexes() -> dict[str, str]:
    return _offers("indexes", inverted="Inverted", asmk="ASMK")


@hookimpl
def visword_segmenters() -> dict[str, str]:
    return _offers(
        "segmenters",
        mean_shift="MeanShift",
        ncut="NCut",
        felzenszwalb="Felzenszwalb",
        slic="SLIC",
        supervoxel="Supervoxel",
        watershed="Watershed",
        hierarchy="Hierarchy",
        graph_cut="GraphCut",
        matting="Matting",
        potts="Potts",
    )


@hookimpl
def visword_verifiers() -> dict[str, str]:
    return _offers("verifiers", ransac="RANSAC")


def _offers(package: str, **classes: str) -> dict[str, str]:
    return {name: f"visword_plugins.{package}:{cls}" for name, cls in classes.items()}
