# VLAD (Jégou et al. 2010): whitened RootSIFT with its position, as summed offsets from 256 words.
extends: fisher
project:
  - root
  - {name: pca, dimensions: 80, whiten: true}
  - {name: position, weight: 5}  # whitened values have unit variance; a position has 1/12
vocabulary: {name: kmeans, words: 256}
coder: vlad
