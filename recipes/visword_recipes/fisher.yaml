# Improved Fisher vectors (Perronnin, Sánchez and Mensink 2010): RootSIFT at three sizes with its position, 128 components.
task: classification
preprocess:
  - {name: resize, max_side: 300}
detector: {name: grid, step: 6, sizes: [16, 24, 32]}
descriptor: dense_sift
project:
  - root
  - {name: pca, dimensions: 80}
  - position
vocabulary: {name: gmm, words: 128}
coder: {name: fisher, negligible: 1}  # each descriptor goes to its best component alone
pooler: avg
normalize: [power, l2]
classifier: {name: linear_svm, C: 10}
