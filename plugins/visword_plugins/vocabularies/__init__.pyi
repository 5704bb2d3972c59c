from .dictionary import Dictionary as Dictionary
from .gmm import GMM as GMM
from .kmajority import KMajority as KMajority
from .kmeans import KMeans as KMeans
from .mean_shift import MeanShift as MeanShift
from .spams import SPAMS as SPAMS
from .tree import Tree as Tree
