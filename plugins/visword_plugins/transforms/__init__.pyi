from .norms import L1 as L1
from .norms import L2 as L2
from .pca import PCA as PCA
from .position import Position as Position
from .power import Power as Power
from .power import Root as Root
from .standardize import Standardize as Standardize
from .tfidf import TfIdf as TfIdf
