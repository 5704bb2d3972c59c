# VLAD (Jégou et al. 2010): the descriptors of `fisher`, as summed offsets from 256 words.
extends: fisher
vocabulary: {name: kmeans, words: 256}
coder: vlad
