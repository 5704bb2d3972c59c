# The bag of words of `bow`, classified by its nearest neighbours in cosine.
extends: bow
kernel: linear
classifier: {name: knn, neighbors: 10}
