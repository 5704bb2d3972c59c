# Bag of words (Csurka et al. 2004): SIFT keypoints, k-means, tf-idf and an SVM.
task: classification
preprocess:
  - {name: resize, max_side: 640}
detector: {name: dog, contrast: 0.01}
descriptor: sift
project: [root]
vocabulary: {name: kmeans, words: 1000}
coder: vq
pooler: avg
normalize: [tfidf, l2]
kernel: linear
classifier: {name: svm, C: 1}
