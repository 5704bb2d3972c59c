# Graph-based segmentation (Felzenszwalb and Huttenlocher 2004): greedy merging of pixels in L*a*b*.
task: segmentation
preprocess:
  - {name: resize, pixels: 154401, enlarge: true}
segmenter: {name: felzenszwalb, scale: 130, sigma: 0.9, min_size: 2000, chroma: 1.5}
