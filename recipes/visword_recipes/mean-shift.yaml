# Mean shift in place and colour, with fusion and a minimum size.
task: segmentation
preprocess: [{name: resize, pixels: 154401, enlarge: true}]
segmenter: {name: mean_shift, spatial_radius: 11, range_radius: 9, min_size: 1500, fusion: 0.65}
