# Image search with binary ORB features: quick to index, and less tolerant of blur and changes of scale.
extends: retrieval
detector: {name: orb, max_keypoints: 1500, threshold: 7}
descriptor: orb
project: []
coder: {name: vq, query_words: 3}
index: {name: asmk, alpha: 6, threshold: 0.4}  # descriptors of one word already share most of their bits
