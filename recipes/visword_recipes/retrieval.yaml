# Image search: RootSIFT, binary signatures inside each word (ASMK), and a geometric check of the best matches.
task: retrieval
preprocess: [{name: resize, max_side: 1024}]
detector: {name: dog, contrast: 0.005, max_keypoints: 2000, size_power: 0.75}
descriptor: sift
project: [root]
vocabulary: {name: tree, words: auto}
coder: {name: vq, query_words: 5}
index: {name: asmk, alpha: 2.5}
verifier: ransac
