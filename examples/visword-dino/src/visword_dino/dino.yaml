# Learned features (DINOv2, Oquab et al. 2023): class and mean patch tokens of two layers, with a linear SVM.
task: classification
preprocess:
  - {name: resize, max_side: 640}  # large photos are then decoded at a fraction of their size
descriptor: {name: dino, tokens: both, layers: 2}
coder: identity
pooler: avg
normalize: [l2]
classifier: {name: linear_svm, C: 2}
