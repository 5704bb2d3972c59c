# Normalized cuts of 700 watershed regions, by their colours, textures and contours.
task: segmentation
preprocess:
  - {name: resize, pixels: 154401, enlarge: true}
segmenter:
  name: ncut
  over: {name: watershed, regions: 700}
