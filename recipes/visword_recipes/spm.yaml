# Spatial pyramid matching (Lazebnik, Schmid and Ponce 2006): dense SIFT, 200 words, three grids.
task: classification
preprocess:
  - {name: resize, max_side: 300, enlarge: true}
detector: {name: grid, step: 8, sizes: [16]}
descriptor: dense_sift
vocabulary: {name: kmeans, words: 200}
coder: vq
pooler: {name: pyramid, grids: [1, 2, 4], reduce: avg}
kernel: intersection
classifier: {name: svm, C: 10}
