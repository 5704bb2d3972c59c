# Sparse coding with max pooling (Yang, Yu, Gong and Huang 2009): dense SIFT, 1,024 atoms, a linear SVM.
task: classification
preprocess:
  - {name: resize, max_side: 300, enlarge: true}
detector: {name: grid, step: 6, sizes: [16]}
descriptor: dense_sift
vocabulary: {name: dictionary, words: 1024, penalty: 0.15}
coder: {name: sparse, penalty: 0.15}
pooler: {name: pyramid, grids: [1, 2, 4], reduce: max, absolute: true}
normalize: [l2]
classifier: {name: linear_svm, C: 10}
