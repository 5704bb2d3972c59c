# Cut an object out from a box or scribbles (GrabCut: Rother et al. 2004; Boykov and Jolly 2001).
task: segmentation
segmenter: {name: graph_cut}
