# An object's soft outline from a trimap, scribbles or a box (closed-form matting: Levin et al. 2008).
task: segmentation
segmenter: {name: matting}
