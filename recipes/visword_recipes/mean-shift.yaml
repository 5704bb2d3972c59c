# Mean shift in place and colour, with fusion and a minimum size.
task: segmentation
preprocess: [{name: resize, pixels: 154401, enlarge: true}]
segmenter: {name: mean_shift, spatial_radius: 7, range_radius: 9, min_size: 3000}
