# Graph-based segmentation (Felzenszwalb and Huttenlocher 2004): greedy merging of pixels in L*a*b*.
task: segmentation
preprocess:
  - {name: resize, pixels: 154401, enlarge: true}
segmenter: {name: felzenszwalb, scale: 120, sigma: 0.8, min_size: 2000, chroma: 1.5}
