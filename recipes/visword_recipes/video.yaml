# Supervoxels (Grundmann et al. 2010): regions that last through a video or a folder of frames.
task: segmentation
preprocess:
  - {name: resize, pixels: 129600}
segmenter: {name: supervoxel, regions: 500}
