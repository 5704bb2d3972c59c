# Search for a detail of a large image: type and other repeats are dropped, and overlapping tiles are indexed.
task: retrieval
preprocess: [{name: resize, max_side: 2000, enlarge: true}]
tile: 700
detector: {name: dog, contrast: 0.01, edge_ratio: 20, layers: 4, upsample: false}
descriptor: distinct_sift
project: [root]
vocabulary: {name: tree, words: auto}
coder: {name: vq, query_words: 3}
index: asmk
verifier: {name: ransac, evidence: 2.5}
