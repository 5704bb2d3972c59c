# Slides and materials at full resolution, at any rotation or exposure: local spectra, binary patterns and colour.
task: classification
# No channel has a vocabulary, so cross-validation describes each image only once.
channels:
  - tile: 512
    detector: {name: grid, step: 16, sizes: [32]}
    descriptor: spectrum
    coder: identity
    pooler: avg
  - tile: 512
    detector: {name: grid, step: 16, sizes: [16]}
    descriptor: {name: lbp, radii: [1, 2, 4, 8], patterns: invariant, smoothing: 0.4}
    coder: identity
    pooler: avg
    normalize: [root]
  - tile: 512
    detector: {name: grid, step: 8, sizes: [8]}
    descriptor: {name: color, cells: 1, brightness: 0.4}
    coder: identity
    pooler: avg
combine: kernels
kernel: rbf
classifier: {name: svm, C: 10}
