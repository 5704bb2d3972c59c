# A class for each pixel, learned from full or partly painted masks: colour and texture of superpixels, then a graph cut.
task: semantic
preprocess: [{name: resize, pixels: 154401, enlarge: true}]
segmenter: {name: slic, regions: 2500}
channels:
  # The region's own colour.
  - detector: {name: grid, step: 2, sizes: [4]}
    descriptor: {name: color, cells: 1}
    coder: identity
    pooler: avg
    # Strokes on even areas vary so little that, without a floor, every edge would be unlike all classes.
    normalize: [{name: standardize, floor: 0.03}]
  # Its texture.
  - detector: {name: grid, step: 4, sizes: [12]}
    descriptor: {name: lbp, radii: [2, 4], patterns: invariant_uniform}
    coder: identity
    pooler: avg
    normalize: [root]
  # The colours around it.
  - detector: {name: grid, step: 4, sizes: [32]}
    descriptor: {name: color, cells: 1}
    coder: identity
    pooler: avg
    normalize: [{name: standardize, floor: 0.05}]
  # The directions of the edges around it.
  - detector: {name: grid, step: 4, sizes: [24]}
    descriptor: {name: hog, cells: 1, orientations: 8}
    coder: identity
    pooler: avg
    normalize: [{name: standardize, floor: 0.1}]
weights: [3, 3, 1, 1]
kernel: rbf
# The examples already favour rare classes; weighing them too would spread those classes over the image.
classifier: {name: svm, C: 10, balanced: false}
smoother: potts
