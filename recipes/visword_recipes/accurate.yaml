# The most accurate hand-made features, for scenes, objects, flowers and textures: seven channels with learned weights.
task: classification
preprocess:
  - {name: resize, max_side: 300, enlarge: true}
channels:
  # Fine texture and parts.
  - mirror: true
    detector: &dense {name: grid, step: 4, sizes: [16, 24, 32]}
    descriptor: dense_sift
    project: [root, {name: pca, dimensions: 80}, position]
    vocabulary: {name: gmm, words: 256}
    coder: &fisher {name: fisher, negligible: 0.1}
    pooler: avg
    normalize: [power, l2]
  # Large shapes, and roughly where they are.
  - mirror: true
    detector: {name: grid, step: 8, sizes: [48, 64, 96]}
    descriptor: {name: dense_sift, smoothing: 0.1}
    project: [root, {name: pca, dimensions: 48}, position]
    vocabulary: {name: gmm, words: 128}
    coder: *fisher
    pooler: {name: pyramid, grids: [1, 2], weights: [1, 1]}
    normalize: [power, l2]
  # Colour, or in grey images shading.
  - mirror: true
    detector: {name: grid, step: 6, sizes: [16, 32]}
    descriptor: color
    project: [{name: pca, dimensions: 48}, position]
    vocabulary: {name: gmm, words: 64}
    coder: *fisher
    pooler: avg
    normalize: [power, l2]
  # The finest patterns, whatever their contrast.
  - mirror: true
    detector: {name: grid, step: 6, sizes: [16, 32]}
    descriptor: lbp
    project: [root, {name: pca, dimensions: 64}, position]
    vocabulary: {name: gmm, words: 64}
    coder: *fisher
    pooler: avg
    normalize: [power, l2]
  # The last three are for centred objects in one pose: position counts for more, and there is no mirror image.
  - detector: *dense
    descriptor: dense_sift
    project: [{name: pca, dimensions: 96, whiten: true}, l2, position]
    vocabulary: {name: kmeans, words: 256}
    coder: vlad
    pooler: avg
    normalize: [power, l2]
  - detector: &parts {name: grid, step: 6, sizes: [16, 24, 40]}
    descriptor: &smooth {name: dense_sift, smoothing: 0.17}
    vocabulary: {name: kmeans, words: 2048}
    coder: llc
    pooler: {name: pyramid, grids: [1, 2, 4], reduce: max}
    normalize: [l2]
  - detector: *parts
    descriptor: *smooth
    project: [root, {name: pca, dimensions: 48}]
    vocabulary: {name: gmm, words: 24}
    coder: *fisher
    pooler: {name: pyramid, grids: [1, 2, 4], weights: [1, 1, 1]}
    normalize: [power, l2]
combine: vectors
weights: learn
classifier: {name: linear_svm, C: 10}
