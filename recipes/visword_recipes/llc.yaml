# Locality-constrained linear coding (Wang et al. 2010): dense SIFT at three sizes, 2,048 words, max pooling.
task: classification
preprocess:
  - {name: resize, max_side: 300, enlarge: true}
detector: {name: grid, step: 8, sizes: [16, 25, 31]}
descriptor: {name: dense_sift, smoothing: 0.12}
vocabulary: {name: kmeans, words: 2048}
coder: {name: llc, neighbors: 5}
pooler: {name: pyramid, grids: [1, 2, 4], reduce: max}
normalize: [l2]
classifier: {name: linear_svm, C: 10}
