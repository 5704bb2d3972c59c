# Image search by tf-idf of visual words (Sivic and Zisserman 2003): a smaller index than retrieval's, and less exact.
extends: retrieval
coder: {name: vq, query_words: 1}
index: inverted
