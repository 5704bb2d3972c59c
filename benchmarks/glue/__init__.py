"""The peer for whole jobs: VLFeat, faiss or SPAMS, NumPy and libsvm, joined by hand on all cores."""
