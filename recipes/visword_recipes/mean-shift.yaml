# Mean shift in place and colour, then fusion and the removal of weak boundaries.
task: segmentation
preprocess: [{name: resize, pixels: 154401, enlarge: true}]
segmenter: {name: mean_shift, spatial_radius: 11, range_radius: 8, min_size: 100, fusion: 0.2, min_strength: 2.75}
