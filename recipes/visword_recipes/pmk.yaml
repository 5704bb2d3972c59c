# The pyramid match kernel (Grauman and Darrell 2005): bins in descriptor space, with no vocabulary.
task: classification
preprocess:
  - {name: resize, max_side: 300, enlarge: true}
detector: {name: grid, step: 8, sizes: [16]}
descriptor: dense_sift
project:
  - {name: pca, dimensions: 12}
coder: {name: lattice, levels: 2, shifts: 8}
pooler: {name: pyramid, grids: [1], reduce: sum}
kernel: {name: intersection, normalize: true}
classifier: {name: svm, C: 10}
