from .kmeans import KMeans as KMeans
