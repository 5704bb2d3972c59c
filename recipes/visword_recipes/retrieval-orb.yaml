# Image search with binary ORB features: quick to index, and less tolerant of blur and changes of scale.
extends: retrieval
detector: {name: orb, max_keypoints: 1500, threshold: 7}
descriptor: orb
project: []
