"""Improved Fisher vectors by VLFeat, of RootSIFT reduced to 80 dimensions and joined by its position."""

import numpy as np
from cyvlfeat.fisher import fisher
from cyvlfeat.gmm import gmm
from sklearn.decomposition import PCA

from glue import kernels
from glue.encode import Encoder
from glue.sift import Patches

gram = kernels.linear


def learn(sample: Patches, count: int) -> Encoder:
    pca = PCA(80, svd_solver="covariance_eigh").fit(_root(sample.descriptors))

    def project(patches: Patches) -> np.ndarray:
        return np.hstack([(_root(patches.descriptors) - pca.mean_) @ pca.components_.T, patches.positions - 0.5])

    means, variances, priors, *_ = gmm(project(sample), count, max_num_iterations=20, init_mode="kmeans")
    return lambda patches: fisher(project(patches), means, variances, priors, improved=True, fast=True)


def _root(descriptors: np.ndarray) -> np.ndarray:
    return np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1e-12))
