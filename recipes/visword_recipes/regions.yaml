# A tree of regions from colour, texture and spectral contours, to be cut at any level or number of regions.
task: segmentation
preprocess: [{name: resize, pixels: 154401, enlarge: true}]
segmenter: {name: hierarchy, level: 0.43}
